constexpr int Width = 32;
