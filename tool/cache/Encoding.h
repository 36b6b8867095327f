// Plain values as bytes, and back. Only the build of memlift that wrote them reads them, so they carry no names.
// A type that is not made of numbers, strings, containers and plain structs does not compile.
#pragma once

#include "tool/cache/Fields.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringSet.h"

#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace memlift::checking {
struct DataType;
} // namespace memlift::checking

namespace memlift::cache {

template <class T, template <class...> class Template> constexpr bool IsA = false;
template <template <class...> class Template, class... Parts> constexpr bool IsA<Template<Parts...>, Template> = true;

/// The one kind of pointer that is stored, as an index into the deque that came before it and owns them all.
using Pointee = checking::DataType;

class Encoder {
public:
  template <class T> void add(const T &Value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      Bytes.append(reinterpret_cast<const char *>(&Value), sizeof Value);
    } else if constexpr (std::is_convertible_v<T, llvm::StringRef>) {
      add(llvm::StringRef(Value).size());
      Bytes += llvm::StringRef(Value);
    } else if constexpr (std::is_same_v<T, const Pointee *>) {
      add(Indices.lookup(Value));
    } else if constexpr (IsA<T, std::optional> || IsA<T, std::shared_ptr>) {
      add(bool(Value));
      if (Value)
        add(*Value);
    } else if constexpr (IsA<T, std::pair> || IsA<T, std::tuple>) {
      std::apply([this](const auto &...Parts) { (this->add(Parts), ...); }, Value);
    } else if constexpr (IsA<T, llvm::StringMap> || IsA<T, llvm::StringSet>) {
      addInOrder(Value);
    } else if constexpr (std::ranges::range<T>) {
      addItems(Value);
    } else if constexpr (std::is_aggregate_v<T>) {
      add(fieldsOf(Value));
    } else {
      static_assert(IsA<T, std::function>, "only a key may hold a function, and it has to cover what that does");
    }
  }

  std::string Bytes;

private:
  template <class Range> void addItems(const Range &Items) {
    add(size_t(Items.size()));
    if constexpr (std::is_same_v<Range, std::deque<Pointee>>)
      for (const auto &[Index, Item] : llvm::enumerate(Items))
        Indices[&Item] = Index + 1;
    for (const auto &Item : Items)
      add(Item);
  }

  /// A hash table's own order depends on its history.
  template <class Table> void addInOrder(const Table &Entries) {
    std::map<llvm::StringRef, const typename Table::value_type *> Sorted;
    for (const auto &Entry : Entries)
      Sorted[Entry.getKey()] = &Entry;
    add(Sorted.size());
    for (const auto &[Name, Entry] : Sorted) {
      add(Name);
      if constexpr (IsA<Table, llvm::StringMap>)
        add(Entry->getValue());
    }
  }

  llvm::DenseMap<const Pointee *, size_t> Indices; ///< 0 is null.
};

/// It trusts its bytes, so their checksum has to be tested first.
class Decoder {
public:
  explicit Decoder(llvm::StringRef Bytes) : Bytes(Bytes) {}

  template <class T> T next() {
    T Value{};
    fill(Value);
    return Value;
  }

private:
  llvm::StringRef take(size_t Size) { return std::exchange(Bytes, Bytes.drop_front(Size)).take_front(Size); }

  template <class T> void fill(T &Value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      std::memcpy(&Value, take(sizeof Value).begin(), sizeof Value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      Value = take(next<size_t>());
    } else if constexpr (std::is_same_v<T, const Pointee *>) {
      Value = Addresses[next<size_t>()];
    } else if constexpr (IsA<T, std::optional>) {
      Value = next<bool>() ? T(next<typename T::value_type>()) : T();
    } else if constexpr (IsA<T, std::shared_ptr>) {
      auto Made = next<bool>() ? std::make_shared<std::remove_const_t<typename T::element_type>>() : nullptr;
      if (Made)
        fill(*Made);
      Value = std::move(Made);
    } else if constexpr (IsA<T, std::pair> || IsA<T, std::tuple>) {
      std::apply([this](auto &...Parts) { (this->fill(Parts), ...); }, Value);
    } else if constexpr (requires { Value.resize(0); }) {
      fillItems(Value);
    } else if constexpr (std::ranges::range<T>) {
      fillTable(Value);
    } else {
      auto Fields = fieldsOf(Value);
      fill(Fields);
    }
  }

  template <class Sequence> void fillItems(Sequence &Items) {
    Items.resize(next<size_t>());
    if constexpr (std::is_same_v<Sequence, std::deque<Pointee>>)
      llvm::append_range(Addresses, llvm::make_pointer_range(Items));
    for (auto &Item : Items)
      fill(Item);
  }

  template <class Table> void fillTable(Table &Entries) {
    Entries.clear();
    for (size_t Left = next<size_t>(); Left; --Left)
      if constexpr (IsA<Table, llvm::StringSet>)
        Entries.insert(next<std::string>());
      else if constexpr (IsA<Table, llvm::StringMap>)
        fill(Entries[next<std::string>()]);
      else if constexpr (IsA<Table, std::map>)
        fill(Entries[next<typename Table::key_type>()]);
      else
        Entries.insert(next<typename Table::value_type>());
  }

  llvm::StringRef Bytes;
  std::vector<const Pointee *> Addresses{nullptr};
};

template <class... T> std::string encode(const T &...Values) {
  Encoder Out;
  (Out.add(Values), ...);
  return std::move(Out.Bytes);
}

} // namespace memlift::cache
