#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

// The order of counts, dates and versions, as a label or a folder's name gives them.
namespace xferbench {

class ValueOrder {
 public:
  explicit ValueOrder(std::string_view value);

  [[nodiscard]] bool operator<(const ValueOrder& other) const { return parts_ < other.parts_; }
  [[nodiscard]] bool has_number() const;
  // False where a word or a hash is the first thing to tell the two apart, so that `<` means nothing.
  [[nodiscard]] bool is_ordered_with(const ValueOrder& other) const;

 private:
  // 1.0-rc1 < 1.0 < 1.0-5-g3f2a91c < 1.0.1
  enum class Rank { dev, alpha, beta, pre, rc, end, post, number, number_after_dot, word };
  using Part = std::tuple<Rank, std::size_t, std::string>;  // numbers sort by their count of digits first

  void add_run(std::string_view run, bool follows_dot);
  void add(Rank rank, std::string_view text = {});

  std::vector<Part> parts_;
};

}  // namespace xferbench
