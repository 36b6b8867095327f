// Every CUDA file gets this header through <cmath> under C++17, so it can spare the tests' compilers what no test needs.
// test/examples and test/install build without it.

// It hides libstdc++'s Bessel functions and the like, which take up to a third of nvcc's time on a small file.

// With this, <cooperative_groups.h> does not include libcu++, which takes three times as long as all the rest.
#define _CG_LIMIT_INCLUDED_DEPENDENCIES
