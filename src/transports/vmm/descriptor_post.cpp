#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <yoke/core/deadline.hpp>
#include <yoke/core/error.hpp>

#include "transports/vmm/descriptor_post.hpp"

namespace yoke::detail {
namespace {

[[noreturn]] void fail(const char* call) {
  throw DeviceError(fmt::format("cannot pass a file descriptor between ranks: {} failed: {}", call,
                                std::generic_category().message(errno)));
}

/// Whether a non-blocking call went through.
bool succeeded(ssize_t result, const char* call) {
  if (result < 0 && errno != EAGAIN && errno != EINTR) fail(call);
  return result >= 0;
}

/// A datagram of one byte, with room for an address and one descriptor.
struct Letter {
  Letter() = default;
  Letter(const Letter&) = delete;
  Letter& operator=(const Letter&) = delete;

  sockaddr_un address{};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{.msg_name = &address,
                .msg_namelen = sizeof address,
                .msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control,
                .msg_controllen = sizeof control};
};

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

DescriptorPost::DescriptorPost(ProcessGroup& group) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length = sizeof address;
  group.agree([&] {
    socket_ = Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (socket_.number() < 0) fail("socket");
    // Binding to no name has the kernel choose an unused abstract one.
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_.number(), generic, sizeof(sa_family_t)) != 0) fail("bind");
    if (getsockname(socket_.number(), generic, &length) != 0) fail("getsockname");
  });
  addresses_ = group.all_gather_text({reinterpret_cast<const char*>(&address), length});
}

// A socket queues only a few datagrams, so sending all before receiving any could deadlock.
std::map<int, Descriptor> DescriptorPost::pass(const Descriptor& mine, std::vector<int> to,
                                               std::span<const int> from) const {
  std::map<int, Descriptor> received;
  for (const Deadline deadline;;) {
    std::erase_if(to, [&](int rank) { return try_send(mine, rank); });
    const auto missing = std::ranges::find_if(from, [&](int rank) { return !received.contains(rank); });
    if (to.empty() && missing == from.end()) return received;
    if (!try_receive(received) && !deadline.pause()) {
      throw Timeout(fmt::format("waited {:g} s to share memory with rank {}", deadline.limit().count(),
                                to.empty() ? *missing : to.front()));
    }
  }
}

bool DescriptorPost::try_send(const Descriptor& descriptor, int to) const {
  Letter letter;
  letter.header.msg_namelen = addresses_[to].copy(reinterpret_cast<char*>(&letter.address), sizeof letter.address);
  cmsghdr* rights = CMSG_FIRSTHDR(&letter.header);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int number = descriptor.number();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  return succeeded(sendmsg(socket_.number(), &letter.header, 0), "sendmsg");
}

bool DescriptorPost::try_receive(std::map<int, Descriptor>& received) const {
  Letter letter;
  if (!succeeded(recvmsg(socket_.number(), &letter.header, MSG_CMSG_CLOEXEC), "recvmsg")) return false;
  const cmsghdr* rights = CMSG_FIRSTHDR(&letter.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return false;
  int number = -1;
  std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  Descriptor descriptor(number);
  // Any process can write to the socket, but none can send from a rank's address.
  const std::string_view address(reinterpret_cast<const char*>(&letter.address), letter.header.msg_namelen);
  const auto sender = std::ranges::find(addresses_, address);
  if (sender == addresses_.end()) return false;
  received[static_cast<int>(sender - addresses_.begin())] = std::move(descriptor);
  return true;
}

}  // namespace yoke::detail
