// Hides libstdc++'s header of this name. Under C++17 every CUDA file gets it through <cmath>, for Bessel functions and
// the like, and it takes up to a third of nvcc's time on a small file. test/examples and test/install keep the real one.
