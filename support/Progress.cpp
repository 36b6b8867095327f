#include "support/Progress.h"

#include "support/Process.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/raw_ostream.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace std::chrono_literals;

namespace memlift {
namespace {

constexpr auto Patience = 1s;
constexpr auto Period = 200ms;
/// Where a line is too long for the window, wrapping would keep the next `\r` from reaching its start.
constexpr StringLiteral EraseLine = "\r\x1b[K", NoWrap = "\x1b[?7l", Wrap = "\x1b[?7h";

struct Display {
  std::mutex Lock;
  std::condition_variable Ended;
  std::vector<const Progress *> Steps;
  std::thread Painter;
  bool Shown = false, Hidden = false;
};

Display &display() {
  static Display &Only = *new Display; // Never destroyed, since the process may exit while the line is shown.
  return Only;
}

/// A job in the background would write over the user's prompt.
bool isInBackground() {
  pid_t Foreground = tcgetpgrp(STDERR_FILENO);
  return Foreground > 0 && Foreground != getpgrp();
}

void paint() {
  Display &Line = display();
  auto Start = std::chrono::steady_clock::now();
  std::unique_lock Held(Line.Lock);
  while (!Line.Ended.wait_for(Held, Period, [&] { return Line.Steps.empty(); })) {
    auto Elapsed = std::chrono::steady_clock::now() - Start;
    if (Elapsed < Patience || Line.Hidden || isInBackground())
      continue;
    errs() << formatv("{0}{1}memlift: {2}, {3} s{4}", EraseLine, NoWrap, Line.Steps.back()->describe(), Elapsed / 1s,
                      Wrap)
                  .str();
    Line.Shown = true;
  }
  if (std::exchange(Line.Shown, false))
    errs() << EraseLine;
}

} // namespace

Progress::Progress(StringRef Doing, size_t Total) : Doing(Doing), Total(Total) {
  Display &Line = display();
  std::lock_guard Held(Line.Lock);
  Line.Steps.push_back(this);
  if (Line.Steps.size() == 1 && sys::Process::StandardErrIsDisplayed() && sys::Process::GetEnv("TERM") != "dumb")
    Line.Painter = std::thread(paint);
}

Progress::~Progress() {
  Display &Line = display();
  std::unique_lock Held(Line.Lock);
  llvm::erase(Line.Steps, this);
  if (!Line.Steps.empty() || !Line.Painter.joinable())
    return;
  Held.unlock();
  Line.Ended.notify_one();
  Line.Painter.join();
}

void Progress::hide() {
  Display &Line = display();
  std::lock_guard Held(Line.Lock);
  Line.Hidden = true;
  if (std::exchange(Line.Shown, false))
    errs() << EraseLine;
}

std::string Progress::describe() const {
  return Total ? formatv("{0}, {1} of {2} done", Doing, Finished.load(), Total).str() : Doing;
}

void forEachWithProgress(StringRef Doing, size_t Count, function_ref<void(size_t)> Work) {
  Progress Step(Doing, Count);
  forEachInParallel(Count, [&](size_t Index) {
    Work(Index);
    Step.advance();
  });
}

} // namespace memlift
