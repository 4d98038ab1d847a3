#pragma once

#include <cstddef>
#include <vector>

// Every function needs at least one value.
namespace xferbench {

// Interpolates between neighbours; `share` runs from 0 to 1.
double quantile(std::vector<double> values, double share);

double median(std::vector<double> values);

// Where the median stands in `values`; of the two middle values of an even count, the larger.
std::size_t median_index(const std::vector<double>& values);

// Half the distance between the quartiles, as a share of the median.
double relative_spread(const std::vector<double>& values);

// Of a sample of two values or more.
double standard_deviation(const std::vector<double>& values);

// The mean without the highest and the lowest fifth, so that one disturbed value in five moves nothing.
double trimmed_mean(std::vector<double> values);

// The t that Student's distribution exceeds in magnitude with probability `error_rate`.
double student_critical_value(int degrees, double error_rate);

}  // namespace xferbench
