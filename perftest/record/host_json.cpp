#include "perftest/record/host_json.hpp"

namespace xferbench {

Json findings_json(const Findings& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) {
    json.push_back({{key::check, finding.keyword},
                    {key::severity, name_of(finding.severity)},
                    {key::subject, finding.subject},
                    {key::message, finding.message},
                    {key::fix, finding.fix}});
  }
  return json;
}

Json peak_json(const DimmPeak& peak) {
  const auto if_known = [](auto value) { return value > 0 ? Json(value) : Json(); };
  return {{key::channels, if_known(peak.channels)},
          {key::channels_possible, if_known(peak.channels_possible)},
          {key::mt_per_s, if_known(peak.mt_per_s)},
          {key::peak_gb_per_s, if_known(peak.gb_per_s)},
          {key::peak_at_most_gb_per_s, if_known(peak.at_most_gb_per_s)},
          {key::peak_is_assumed, peak.peak_is_assumed},
          {key::uneven, text_or_null(peak.uneven)},
          {key::dimms, if_known(peak.dimms)},
          {key::source, text_or_null(peak.source)},
          {key::why_unknown, text_or_null(peak.why_unknown)}};
}

Findings findings_from(const Json& json) {
  Findings findings;
  for (const Json& one : json)
    findings.push_back({text_at(one, key::check),
                        value_named<Severity>(text_at(one, key::severity)).value_or(Severity::unknown),
                        text_at(one, key::subject), text_at(one, key::message), text_at(one, key::fix)});
  return findings;
}

DimmPeak peak_from(const Json& json) {
  const auto number = [&](Key key) { return member(json, key).is_number() ? json[key].get<double>() : 0; };
  return {text_at(json, key::source),
          static_cast<std::size_t>(number(key::dimms)),
          static_cast<std::size_t>(number(key::channels)),
          number(key::mt_per_s),
          number(key::peak_gb_per_s),
          number(key::peak_at_most_gb_per_s),
          text_at(json, key::why_unknown),
          static_cast<std::size_t>(number(key::channels_possible)),
          member(json, key::peak_is_assumed) == true,
          text_at(json, key::uneven)};
}

}  // namespace xferbench
