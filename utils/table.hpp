#pragma once

#include <string>
#include <vector>

namespace xferbench {

// Aligned text for a terminal.
class Table {
 public:
  enum class Align { left, right };
  struct Column {
    std::string title;
    Align align = Align::right;
  };

  explicit Table(std::vector<Column> columns);

  // A row may be shorter than the titles.
  void add_row(std::vector<std::string> cells);

  // Every line is indented and ends in a newline. A column whose rows are all empty is left out.
  [[nodiscard]] std::string text(std::size_t gap = 2) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace xferbench
