#define MEMLIFT_PART_BASE
#define MEMLIFT_PART_OF_A_LATER_RULE
namespace memlift {}
// Written by memlift 0.0.1, which keeps it up to date unless you edit it. Checksum: 90b60ed59ec77c74
