#define MEMLIFT_PART_BASE
namespace memlift {}
// Written by memlift 0.0.1, which keeps it up to date unless you edit it. Checksum: 3dcdd76d7a819be4
