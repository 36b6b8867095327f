// In: the catalogues of both versions. Out: how the second one's host code launches the kernels that it has relaunched.
#pragma once

#include "tool/verify/Build.h"
#include "tool/verify/catalogue/Catalogue.h"

namespace memlift::checking {

/// As Build::Hosts.
std::map<std::string, HostCode> readHosts(const KernelCatalogue &Before, const KernelCatalogue &After);

} // namespace memlift::checking
