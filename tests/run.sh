#!/usr/bin/env bash
# Installs what the tests need, builds them and runs CTest. Arguments go to ctest, such as `-R sampler`.
#
#   tests/run.sh -L emulated                   the tests on emulated machines, which need Debian and root
#   tests/run.sh -L large                      the tests that need up to 9 GiB; the default run needs under 4
#   tests/run.sh -L gpu                        the tests that need an NVIDIA GPU
#   SANITIZE=address,undefined tests/run.sh    the same under sanitizers, in a build folder of its own
set -euo pipefail

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..
# shellcheck source=utils/dependencies.sh
source "$root/utils/dependencies.sh"

require "${build_dependencies[@]}" "$plot_dependency" \
  "have_header gtest/gtest.h|libgtest-dev|gtest-devel|gtest" \
  "have_header gmock/gmock.h|libgmock-dev|gmock-devel|gmock" \
  "have dpkg-shlibdeps|dpkg-dev|dpkg-dev|" "have file|file|file|file" \
  "test -f /usr/share/i18n/locales/de_DE|locales|glibc-locale-source|" \
  "have lstopo-no-graphics|hwloc-nox|hwloc|libhwloc" \
  "python_with pytest matplotlib charset_normalizer jsonschema|python3-pytest python3-jsonschema||pytest jsonschema"

sanitize=${SANITIZE:-}
build=$root/build-tests${sanitize:+-${sanitize//,/-}}
# Sanitized code compiles much faster when it is barely optimised.
cmake -S "$root" -B "$build" -DXFERBENCH_TESTS=ON -DXFERBENCH_WERROR=ON -DXFERBENCH_SANITIZE="$sanitize" \
  -DCMAKE_BUILD_TYPE="$([[ -n $sanitize ]] && echo Debug || echo Release)" -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
  -DXFERBENCH_TEST_PYTHON="$(python_with pytest matplotlib charset_normalizer jsonschema)" > /dev/null
cmake --build "$build" --parallel "$(build_jobs)" | { grep -v '^\[ *[0-9]*%\]' || true; }
(($# > 0)) || set -- --label-exclude 'emulated|large|gpu'
ctest --test-dir "$build" --output-on-failure --no-tests=error --parallel 4 "$@"
