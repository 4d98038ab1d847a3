#include "functions.hpp"
#include "loops.hpp"

namespace xferbench::kernels {

void copy_movsb(const Transfers& transfers) {
  const std::size_t size = transfers.size_bytes;
  for_each_transfer(transfers, [size](std::byte* destination, const std::byte* source) {
    std::size_t left = size;
    asm volatile("rep movsb" : "+D"(destination), "+S"(source), "+c"(left) : : "memory");
  });
}

void write_movsb(const Transfers& transfers) {
  const std::size_t size = transfers.size_bytes;
  const auto fill = static_cast<unsigned char>(transfers.fill);
  for_each_transfer(transfers, [=](std::byte* destination, const std::byte*) {
    std::size_t left = size;
    asm volatile("rep stosb" : "+D"(destination), "+c"(left) : "a"(fill) : "memory");
  });
}

}  // namespace xferbench::kernels
