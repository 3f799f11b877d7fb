// Fails if the compiler has fused a product into a sum, which rounds otherwise.
namespace {

#ifdef __x86_64__
// The baseline has no such instruction, but a user's -march=native has.
[[gnu::target("fma")]]
#endif
double less_one(double a, double b) {
  return a * b - 1;
}

}  // namespace

int main() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("fma")) return 77;
#endif
  // Volatile, so that the processor does the arithmetic and not the compiler.
  const volatile double above = 1 + 0x1p-30;
  const volatile double below = 1 - 0x1p-30;
  return less_one(above, below) == 0 ? 0 : 1;
}
