#define MEMLIFT_HEADER_VERSION 1000
#error the later header was used
namespace memlift {}
// Written by memlift 0.0.1, which keeps it up to date unless you edit it. Checksum: 1024345fc2798bdc
