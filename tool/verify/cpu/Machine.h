// Runs one launch once. The lanes of a warp that are at the same instruction execute it together.
// Functions that return bool return false when the running path cannot go on: it faulted, or has to wait.
#pragma once

#include "tool/verify/cpu/State.h"

#include "llvm/ADT/Twine.h"

namespace memlift::cpu {

class Machine {
public:
  Machine(const Kernel &Code, const Launch &Given, const Schedule &Plan, Customs Allowed, const Suspects &Watched);
  Run run();
  /// The next batch of suspects, after those that this run watched.
  Suspects Found;
  bool CustomMatters = false; ///< Whether other Customs might have ordered the run otherwise.

private:
  using Kind = Fault::Kind;
  enum class Access : uint8_t { Read, Write };
  /// Why a load is doubtful.
  enum class Cause : uint8_t {
    Unwritten,
    UnwrittenLocal,
    UnwrittenRegister,
    InFlight,
    Unordered,
    Overtaken,
    Unfenced,
    Early
  };
  struct Doubt {
    Cause Why;
    Hazard Excuse;
    uint32_t Pc, OtherPc;
    /// Outside shared memory, the first such load stands for all.
    Place At;
    std::string Text;
  };

  // Machine.cpp: the launch, and whose turn it is.
  bool checkLaunch();
  void mapMemory();
  void startHistory(Region &Mapped);
  void collect();
  void collectUses();
  uint64_t clusterNumber(uint32_t Serial) const;
  Dim3 blockPosition(uint64_t Number, unsigned Rank) const;
  bool startCluster();
  void startBlock(Cluster &Group, unsigned Rank);
  void schedule();
  void reportDeadlock();
  bool reserve(uint64_t Size);
  bool fits(uint64_t Extra);
  bool withinStepLimit();

  // Interpreter.cpp: paths, branches and calls.
  void runWarp(Warp &Next);
  bool pickPath();
  void execute();
  void compute(const Instruction &I);
  uint64_t special(const Instruction &I, unsigned Lane) const;
  Path &split(Mask Members);
  bool defer(Mask Members);
  bool branch(const Instruction &I);
  bool isSpinning();
  bool enter(uint32_t Function);
  void copyFrames(llvm::ArrayRef<Extent> From, uint32_t FromFrame, llvm::ArrayRef<Extent> To, uint32_t ToFrame);
  void call(const Instruction &I);
  void leave();
  void exit();

  // Print.cpp
  bool print(const Instruction &I);
  std::optional<uint64_t> readArgument(uint64_t Address, unsigned Size, unsigned Lane);
  std::string readString(uint64_t Address, unsigned Lane);
  std::string format(llvm::StringRef Format, uint64_t Arguments, unsigned Lane);

  // Memory.cpp: addresses, loads, stores and atomics.
  bool locate(Space Where, uint64_t Address, uint64_t Size, unsigned Align, Access How, unsigned Lane, Place &At);
  bool locateShared(uint32_t Address, bool MayBeRemote, uint64_t Size, Access How, unsigned Lane, Place &At);
  bool locateGlobal(Space Where, uint64_t Address, uint64_t Size, Access How, unsigned Lane, Place &At);
  bool badAddress(Kind What, const Region &Near, uint64_t Address, uint64_t Size, Access How, unsigned Lane,
                  const llvm::Twine &Why);
  bool misaligned(const Place &At, uint64_t Address, uint64_t Size, unsigned Align, Access How, unsigned Lane);
  uint64_t read(const Place &At, unsigned Size, unsigned Lane, Taint &Doubts);
  bool reachGlobal(const Place &At, unsigned Size, Taint Doubts);
  bool write(const Place &At, uint64_t Value, unsigned Size, unsigned Lane, Taint Doubts);
  const uint8_t *admitGlobalLoads(const Instruction &I, unsigned Size, Row &Offsets, Mask &Plain);
  const uint8_t *admitSharedLoads(unsigned Size, Row &Offsets, Mask &Plain);
  Mask loadQuickly(const Instruction &I);
  bool load(const Instruction &I);
  bool storeValues(const Instruction &I, llvm::ArrayRef<Slot> Values, Place At, unsigned Lane, const Clock &Released);
  bool store(const Instruction &I);
  bool atomic(const Instruction &I);
  bool mapAddress(const Instruction &I);

  // Multicast.cpp
  bool storeMulticast(const Instruction &I);

  // Flags.cpp
  Flags &flagsOf(const Place &At);
  uint64_t domain(Scope Which) const;
  void noteScope(const Instruction &I);
  void fence(const Instruction &I);
  Clock releaseOf(const Instruction &I);
  bool publish(const Instruction &I, const Place &At, unsigned Lane, const Clock &Released);
  void observe(const Instruction &I, const Place &At, unsigned Lane);

  // GlobalRaces.cpp: the history of global memory.
  Mark mark(unsigned Agent, uint32_t Pc);
  Visit visitOf(Mark Made) const;
  bool chargeHistory(History &Past);
  bool isTooEarly(const Place &At, uint64_t Size, Access How, unsigned Thread);
  bool mayLeaveUndefined(const Place &At, unsigned Size, uint64_t Bits);
  std::string unorderedWith(const Visit &Earlier, const Instruction &Later, llvm::StringRef Relation) const;
  bool checkGlobalProxy(const Place &At, const Visit &Write, Access How, unsigned Thread);
  Taint checkGlobalRead(const Place &At, uint64_t Size, unsigned Thread);
  void forEachSuspect(const Place &At, uint64_t Size,
                      llvm::function_ref<void(const Suspect &, const Place &, unsigned)> Visit) const;
  Taint watchGlobalRead(const Place &At, uint64_t Size, unsigned Agent, uint32_t Pc);
  Taint noteGlobalRead(const Place &At, uint64_t Size, unsigned Agent, uint32_t Pc);
  Taint readGlobal(const Place &At, uint64_t Size, unsigned Thread);
  Mask doubtfulGlobalLoads(Region &Within, const Row &Offsets, unsigned Size, Mask Members);
  Mark::Outline widen(Mark Old, Mark Made, unsigned Agent) const;
  void suspectGlobal(History &Past, uint64_t Offset, unsigned Size, Access How, unsigned Thread);
  bool hidesReductions(GlobalCell &One, unsigned Thread) const;
  bool watchReduction(const Place &At, uint64_t Size, unsigned Thread);
  bool outlinePrecedes(Mark Read, Plane In, unsigned Thread) const;
  bool reportGlobalRace(Fault Problem, const Place &At);
  bool checkGlobalOverwrite(const Place &At, const GlobalCell &One, bool Changes, unsigned Thread, bool &Agrees);
  bool writeGlobal(const Place &At, const uint8_t *Data, uint64_t Size, unsigned Thread);
  void landGlobal(const Copy &Done);
  /// Whether a read of it has to be checked or kept.
  bool isWatched(const Region &Within) const {
    const History *Past = Within.Past.get();
    return Past && (WatchesEarlyAccesses || (!Past->Racy && (Past->keepsReads() || Past->Watched)));
  }

  // Races.cpp: the history of shared memory.
  llvm::MutableArrayRef<Cell> cells(const Place &At, uint64_t Size) const;
  std::pair<uint64_t, uint64_t> suspectKey(const Block &Owner, const Cell &At) const;
  Taint readCell(Block &Owner, Cell &At, unsigned Thread, uint32_t Pc);
  Taint readShared(const Place &At, uint64_t Size, unsigned Thread, uint32_t Pc);
  bool readsPrecede(const Block &Owner, const Cell &At, unsigned Thread) const;
  bool readsAreFenced(const Block &Owner, const Cell &At, unsigned Thread) const;
  std::optional<Suspect> suspect(unsigned Thread);
  std::optional<Cause> overtakes(const Suspect &Write, unsigned Reader, uint32_t Pc, Plane ForBulk) const;
  bool isStrongWith(const Cell &At, unsigned Thread, uint32_t Pc) const;
  bool checkMbarrierIsDead(const Block &Owner, const Cell &At, unsigned Thread);
  bool checkOverwrite(const Block &Owner, const Cell &At, const uint8_t *Data, unsigned Thread);
  bool writeShared(const Place &At, const uint8_t *Data, uint64_t Size, unsigned Thread, Taint Doubts, bool Async);

  // Doubts.cpp
  Taint intern(Doubt Load, llvm::function_ref<std::string()> Describe);
  Taint doubt(Cause Why, const Block &Owner, const Cell &At, unsigned Thread, uint32_t Pc, unsigned Other,
              uint32_t OtherPc);
  Taint doubtGlobal(Doubt Load, llvm::function_ref<std::string()> Describe);
  Taint doubtOwn(Cause Why, unsigned Lane);
  void excusePadding(const Place &At, uint64_t Before, uint64_t Size, uint32_t Pc, Taint &Doubts);
  std::string explain(const Doubt &Load, uint64_t Origin) const;
  bool use(Taint Doubts, const llvm::Twine &How);

  // Taint.cpp
  void taintCells(const Place &At, uint64_t Size, Taint Doubts);
  Taint taintOf(Slot Register, unsigned Lane, uint32_t FirstRow) const;
  Taint taintOf(Slot Register, unsigned Lane) const { return taintOf(Register, Lane, P->FirstRow); }
  void setTaint(uint32_t RowIndex, unsigned Lane, Taint Doubts);
  void spreadTaint(const Instruction &I);
  bool followTaint(const Instruction &I);
  Taint localTaint(uint64_t Offset, unsigned Size, unsigned Lane) const;
  Taint readLocal(uint64_t Offset, unsigned Size, unsigned Lane);
  void setLocalTaint(uint64_t Offset, unsigned Size, unsigned Lane, Taint Doubts);

  // Barriers.cpp
  void countBarrier(Mask Members);
  bool checkAligned(const Instruction &I, Mask Earlier, uint32_t &TheirPc);
  void barrier(const Instruction &I);
  void tryToRelease(unsigned Number);
  void releaseWaiters(unsigned Number);
  bool clusterArrive(const Instruction &I);
  bool clusterWait(const Instruction &I);
  void tryToReleaseCluster();

  // Collectives.cpp
  void collective(const Instruction &I);

  // Copies.cpp: cp.async, bulk copies and st.async.
  bool countInFlight();
  bool issue(Copy &Next, const uint8_t *Data, Taint Doubts);
  CopyQueue &queue(Groups Which, unsigned Thread);
  bool copy(const Instruction &I);
  bool failToFence(const Place &At, const Visit &Write, unsigned Thread, Hazard Excuse);
  bool checkProxy(const Place &At, uint64_t Size, unsigned Thread);
  bool bulkCopy(const Instruction &I, unsigned Lane, std::optional<unsigned> ToRank);
  bool bulkCopies(const Instruction &I);
  bool storeAsync(const Instruction &I);
  bool readSource(const Copy &One, llvm::function_ref<Taint(const Place &, uint64_t)> Read);
  bool freeSource(Copy &Done, unsigned Agent);
  bool land(Copy &Done, unsigned Agent);
  bool wait(const Instruction &I);
  void landCopiesOf(unsigned Thread, uint64_t BeforeSerial);
  const Copy *findCopy(llvm::function_ref<bool(const Copy &)> Matches);
  bool checkCopiesInFlight(const Place &At, uint64_t Size, Access How, unsigned Thread);
  void retireBlock();

  // Mbarriers.cpp
  Mbarrier *findMbarrier(Space Where, uint64_t Address, unsigned Lane, Place &At);
  bool initialiseMbarrier(const Instruction &I, unsigned Lane);
  bool setMbarrierBytes(const Place &At, unsigned Lane, uint32_t Count);
  bool reachesCluster(const Instruction &I);
  bool update(Mbarrier &Barrier, int64_t Arrivals, int64_t Transferred);
  bool signalOnLanding(Space Where, uint64_t Address, unsigned Lane, const Copy &Next);
  bool landNext(Mbarrier &Barrier);
  bool arrive(const Instruction &I, Mbarrier &Barrier, Scope Distance, Mask Members);
  Mask test(const Instruction &I, Mbarrier &Barrier, Mask Members);
  bool mbarrier(const Instruction &I);

  // Matrix.cpp
  bool matrix(const Instruction &I);
  void multiply(const Instruction &I);
  bool moveFragment(const Instruction &I);
  bool moveRows(const Instruction &I);
  void transpose(const Instruction &I);
  void countFragment(const Instruction &I);

  // Banks.cpp: wavefronts, if the schedule asks for them.
  void countRequest(Space Where, Row Addresses, Mask Members, unsigned Size);
  void countAccess(const Instruction &I, Space Where, Mask Members, unsigned Size);
  void collectWavefronts();

  // Waits.cpp: sectors and round trips, if the schedule asks for them.
  unsigned sectorsOf(const Instruction &I) const;
  void awaitArrival(Arrival Value);
  void countTraffic(const Instruction &I);
  void collectTraffic();

  // Faults.cpp
  /// Records the fault at the running instruction, and returns whether the run goes on because it is tolerated.
  bool fail(Kind What, const llvm::Twine &Message, std::optional<uint32_t> OtherPc = {}, Hazard Excuse = Hazard::None);
  Fault faultHere(Kind What, const llvm::Twine &Message, std::optional<uint32_t> OtherPc, Hazard Excuse) const;
  bool failInShared(Kind What, const llvm::Twine &Message);
  /// As fail, for two accesses to the same bytes.
  bool conflict(Kind What, const llvm::Twine &Message, uint32_t OtherPc, bool InShared, bool BothWrite,
                Hazard Excuse = Hazard::None);
  bool report(Fault Problem);
  /// Whether there is no need to look for more of this lapse.
  bool overlooks(Hazard Lapse) const { return Overlooked >> unsigned(Lapse) & 1; }
  static std::string unfencedBefore(const Instruction &Write, const std::string &Writer);
  std::string threadName(Stamp Who) const;
  std::string threadName(unsigned Thread) const { return threadName(Stamp{Thread}); }
  std::string sharedName(uint64_t Offset) const;
  std::string placeName(const Place &At) const;

  unsigned thread(unsigned Lane) const { return W->Index * WarpSize + Lane; }
  const Row &in(Slot Register, const Row *Rows) const {
    return Register & ConstantBit ? K.Constants[Register & ~ConstantBit] : Rows[Register];
  }
  const Row &in(Slot Register) const { return in(Register, Registers); }
  void put(Slot Register, unsigned Lane, uint64_t Value, Taint Doubts = {}) {
    Registers[Register][Lane] = Value;
    if (Doubts || !W->Taints.empty())
      setTaint(P->FirstRow + Register, Lane, Doubts);
  }

  const Kernel &K;
  const Launch &Given;
  const Schedule &Plan;
  const Customs Allowed;
  const Suspects &Watched;
  Run Result;

  Dim3 ClusterShape, Clusters;
  unsigned WarpsPerBlock = 0;
  std::vector<unsigned> WarpOrder;
  std::array<uint8_t, WarpSize> LaneOrder{};
  uint64_t ClustersToRun = 0, Started = 0, ClusterStride = 1, FirstCluster = 0;
  std::vector<std::unique_ptr<Cluster>> Resident;
  std::unique_ptr<Cluster> Spare;

  std::vector<Region> Regions, Variables;
  std::vector<SharedVariable> SharedVariables;
  std::vector<Bytes> VariableBytes;
  Bytes ParameterBytes, GridBarrierBytes;
  std::vector<Visit> Visits;
  std::vector<uint32_t> LastVisit; ///< By instruction.
  Flags GlobalFlags;
  ScopedClocks LastObserved;
  bool WatchesEarlyAccesses = false;
  uint32_t Overlooked = 0; ///< A bit for each Hazard.

  /// What is running. A fault outside any instruction has no path.
  Cluster *C = nullptr;
  Block *B = nullptr;
  Warp *W = nullptr;
  Path *P = nullptr;
  Row *Registers = nullptr;
  uint32_t MeetingPc = 0; ///< Where the running path would catch up with another of its warp.

  uint64_t Overhead = 0;  ///< Work that is not instructions, which also counts against the step limit.
  uint64_t Progress = 0;  ///< Changes whenever something happens that could end another thread's wait.
  uint64_t Footprint = 0; ///< Bytes held for threads and blocks.
  uint64_t Writes = 0, InFlight = 0, PrintedBytes = 0;
  Clock LastSuspectClock;
  uint64_t Round = 0;
  unsigned MostAgents = 0;
  bool Spinning = false, AwaitsMbarrier = false, TimedOut = false;

  std::vector<uint8_t> Effects;       ///< By instruction, as Run::Reached.
  std::vector<uint32_t> MostTrips;    ///< By instruction, as Run::Trips.
  std::vector<Wavefronts> Served;     ///< By instruction, if they are counted.
  std::vector<GlobalTraffic> Traffic; ///< Likewise.
  std::vector<Doubt> Doubted;
  llvm::DenseMap<std::pair<uint64_t, unsigned>, unsigned> DoubtIndex;
};

} // namespace memlift::cpu
