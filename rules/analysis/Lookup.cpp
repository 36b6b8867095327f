#include "rules/analysis/Lookup.h"

namespace memlift {
namespace {

struct Lists {
  explicit Lists(const KernelModel &Model) {
    const SourceManager &Sources = Model.context().getSourceManager();
    for (const Node &Step : Model.nodes()) {
      for (const Object *Memory : Step.Targets)
        if (Memory->Where != Space::Local)
          Accesses[Memory].push_back(&Step);
      if (Step.Callee && !Sources.isInSystemHeader(Step.Callee->Function->getLocation()))
        UserCalls.push_back(&Step);
    }
    for (const Object &Each : Model.objects()) {
      for (const Object *Held : Each.Contents)
        Holders[Held].push_back(&Each);
      ByOwner[Each.Owner].push_back(&Each);
      if (Each.Where == Space::Shared)
        Shared.push_back(&Each);
    }
  }

  llvm::DenseMap<const Object *, SmallVector<const Node *>> Accesses;
  llvm::DenseMap<const Object *, SmallVector<const Object *>> Holders;
  llvm::DenseMap<const Frame *, SmallVector<const Object *, 2>> ByOwner;
  SmallVector<const Object *> Shared;
  SmallVector<const Node *> UserCalls;
};

template <class Key, class List>
ArrayRef<typename List::value_type> listFor(const llvm::DenseMap<Key, List> &All, Key Of) {
  const auto Found = All.find(Of);
  return Found == All.end() ? ArrayRef<typename List::value_type>() : Found->second;
}

using MentionsByFunction = std::map<const FunctionDecl *, llvm::DenseMap<const Decl *, SmallVector<Mention, 2>>>;

} // namespace

ArrayRef<const Node *> accessesOf(const KernelModel &Model, const Object &Memory) {
  return listFor(Model.remembered<Lists>().Accesses, &Memory);
}

ArrayRef<const Object *> holdersOf(const KernelModel &Model, const Object &Memory) {
  return listFor(Model.remembered<Lists>().Holders, &Memory);
}

ArrayRef<const Object *> objectsOf(const KernelModel &Model, const Frame *Owner) {
  return listFor(Model.remembered<Lists>().ByOwner, Owner);
}

ArrayRef<const Object *> sharedObjectsOf(const KernelModel &Model) { return Model.remembered<Lists>().Shared; }

ArrayRef<const Node *> userCallsOf(const KernelModel &Model) { return Model.remembered<Lists>().UserCalls; }

ArrayRef<Mention> mentionsOf(const KernelModel &Model, const Decl &Declared, const Frame &In) {
  const auto [Known, IsNew] = Model.remembered<MentionsByFunction>().try_emplace(In.Function);
  for (const Mention &Use : IsNew ? mentionsIn(In) : ArrayRef<Mention>())
    Known->second[Use.Decl].push_back(Use);
  return listFor(Known->second, &Declared);
}

} // namespace memlift
