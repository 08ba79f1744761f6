#pragma once

// The few standard names that device headers use. NVRTC and hipRTC have no standard library, so for them they are
// defined here. No device header includes a standard one itself.

#include <yoke/core/function.hpp>

#if !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>
#else
namespace std {
namespace stand_ins {

using int64_t = long;
using uint64_t = unsigned long;
using uint32_t = unsigned;
using ptrdiff_t = long;
using size_t = unsigned long;
enum class byte : unsigned char {};

using ::fabs;
using ::fma;
using ::fmax;
using ::fmin;
using ::ldexp;
using ::memcpy;
using ::sqrt;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;
template <class T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;

template <bool First, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool First, class A, class B>
using conditional_t = typename conditional<First, A, B>::type;

template <class T, T... I>
struct integer_sequence {};
template <class T, T N, T... I>
struct counted_sequence : counted_sequence<T, N - 1, N - 1, I...> {};
template <int... I>
struct counted_sequence<int, 0, I...> {
  using type = integer_sequence<int, I...>;
};
template <class T, T N>
using make_integer_sequence = typename counted_sequence<T, N>::type;

template <class T>
YOKE_FUNCTION constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
YOKE_FUNCTION constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
YOKE_FUNCTION constexpr T clamp(T value, T least, T most) {
  return min(max(value, least), most);
}

}  // namespace stand_ins
using namespace stand_ins;  // so that they give way to those that some releases of hipRTC define
}  // namespace std
#endif
