namespace memlift {}
// Written by memlift 0.0.1, which keeps it up to date unless you edit it. Checksum: b4eee962b8fde7f6
