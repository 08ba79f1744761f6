// What ranks get up to, for transports_test.py: rank_scenarios SCENARIO [MODEL [DEVICES]]

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/collective/collectives.hpp>
#include <yoke/comm/detail/transport.hpp>
#include <yoke/core/error.hpp>
#include <yoke/mpi.hpp>

#include "comm/require_memory.hpp"
#include "comm/team_impl.hpp"
#include "multirank/faulty_mpi.hpp"
#include "transports/vmm/descriptor_post.hpp"

namespace yoke::test {
namespace {

std::string_view model_name = "mpi";
std::string_view device_choice = "cpu";

void require(bool holds, const char* what) {
  if (!holds) throw Error(fmt::format("wrong: {}", what));
}

template <class Kind>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "";
}

/// Passes a word round a ring of all ranks many times. The last rank calls `mishap` half-way.
void run_ring(const Team& team, const std::function<void()>& mishap) {
  const auto transport = team.transport(find_model(model_name), {});
  team.processes().collectively("a ring", [&] {
    const auto memory = transport->allocate(std::vector<std::size_t>(team.size(), 16));
    std::vector<detail::Message> ring;
    ring.reserve(team.size());
    for (int i = 0; i < team.size(); ++i) {
      ring.push_back({{i, memory.get(), 0}, {(i + 1) % team.size(), memory.get(), 8}, {8}});
    }
    const auto exchange = transport->prepare(ring);
    const Stream stream(team.local_devices().front());
    if (const char* seconds = std::getenv("RING_TIMEOUT")) set_timeout(Seconds(std::stod(seconds)));
    for (int round = 0; round < 20; ++round) {
      if (round == 10 && team.first_local() == team.size() - 1) mishap();
      exchange->open(0, stream);
      exchange->send(0, stream);
      exchange->receive(0, stream);
      stream.sync();
    }
    team.processes().enter("the end of the ring");
  });
}

void nothing() {}

void check_host_messages(ProcessGroup& group) {
  const int rank = group.rank();
  const std::vector<std::string> texts = group.all_gather_text(std::string(rank, 'x'));
  for (int i = 0; i < group.size(); ++i) require(texts[i] == std::string(i, 'x'), "all_gather_text");
  std::array<int, 2> words{rank, -rank};
  group.broadcast(std::as_writable_bytes(std::span(words)), 1);
  require(words == std::array{1, -1}, "broadcast");
  words[0] = rank + 7;
  if (rank == 0) group.send(std::as_bytes(std::span(words)), 1);
  if (rank == 1) group.receive(std::as_writable_bytes(std::span(words)), 0);
  require(rank != 1 || words[0] == 7, "send and receive");
}

void check_agreed_errors(ProcessGroup& group) {
  const auto fail_on_some = [&] {
    if (group.rank() == 1) throw DeviceError("first");
    if (group.rank() == 2) throw InputError("second");
  };
  const auto nested = [&] { group.collectively("inner", [&] { group.agree(fail_on_some); }); };
  require(message_of<DeviceError>([&] { group.collectively("outer", nested); }) == "rank 1: first", "agree");
  const std::string mismatch = message_of<InputError>([&] { group.enter(group.rank() == 2 ? "save" : "run"); });
  require(mismatch.starts_with(R"(rank 0 came to "run" and rank 2 to "save")"), "ranks in different calls");
}

void check_descriptor_post(ProcessGroup& group) {
  const detail::DescriptorPost post(group);
  const detail::Descriptor file(memfd_create("rank", 0));
  const int rank = group.rank();
  require(write(file.number(), &rank, sizeof rank) == sizeof rank, "write");
  std::vector<int> everyone(group.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  const auto files = post.pass(file, everyone, everyone);
  for (const int other : everyone) {
    int found = -1;
    require(pread(files.at(other).number(), &found, sizeof found, 0) > 0 && found == other, "a passed descriptor");
  }
}

/// On three ranks.
void group_calls() {
  const Team team = all_devices("cpu/2");
  require(team.size() == 3 && team.rank_of(2) == 2, "the team's size");
  require(team.local_devices().front().info().partition == team.first_local() % 2, "a rank's device");
  require(team.choose_model("auto").name == "mpi", "the automatic model");
  require(team.link_bandwidths().size() == 3 && team.link_bandwidths()[2][0] > 0, "the bandwidths");
  require(make_team(devices("cpu/2")).processes().size() == 1, "a team of one process");
  check_host_messages(team.processes());
  check_agreed_errors(team.processes());
  check_descriptor_post(team.processes());
  run_ring(team, nothing);
}

/// The program starts and ends MPI, has a wildcard receive open meanwhile, and keeps a team past the end.
void own_communicator() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  int own_message = 0;
  MPI_Request wildcard = MPI_REQUEST_NULL;
  MPI_Irecv(&own_message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &wildcard);

  const Team team = all_devices(half, "cpu");
  require(team.size() == 2 && team.first_local() == 1 - (rank / 2), "the communicator's ranks");
  run_ring(team, nothing);
  run_ring(make_team(MPI_COMM_WORLD, devices("cpu").front()), nothing);

  MPI_Send(&rank, 1, MPI_INT, team.first_local(), 0, half);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  require(own_message == rank, "the program's own message");
  MPI_Comm_free(&half);
  MPI_Finalize();
  require(!message_of<Error>([&] { team.processes().enter("too late"); }).empty(), "a call after MPI_Finalize");
}

/// From rank 0 to rank 1. Only samples of the source are written, so that its pages need not exist.
void large_message() {
  constexpr std::size_t bytes = (std::size_t{1} << 31) + 4099;
  constexpr std::size_t stride = bytes / 251;
  const Team team = all_devices("cpu");
  const auto transport = team.transport(find_model("mpi"), {});
  team.processes().collectively("a large message", [&] {
    const auto memory = transport->allocate(std::vector{bytes, bytes});
    const auto exchange =
        transport->prepare(std::vector<detail::Message>{{{0, memory.get()}, {1, memory.get()}, {bytes}}});
    const auto sample = [&](std::size_t i) -> std::byte& { return memory->data(0)[bytes - 1 - (i * stride)]; };
    for (std::size_t i = 0; i < 251; ++i) sample(i) = static_cast<std::byte>(team.first_local() == 0 ? i + 1 : 0);
    const Stream stream(team.local_devices().front());
    exchange->open(0, stream);
    exchange->send(0, stream);
    exchange->receive(0, stream);
    stream.sync();
    for (std::size_t i = 0; i < 251; ++i) require(sample(i) == static_cast<std::byte>(i + 1), "a sample");
  });
}

/// On four ranks, with a bad link that a ring does not use.
void corrupt_link() {
  link_fault = {.from = 0, .to = 2, .effect = MpiFault::Effect::corrupt};
  const Team team = all_devices("cpu");
  run_ring(team, nothing);
  require(long_messages_sent == 1, "one pattern, to the next rank");
  run_ring(team, nothing);
  require(long_messages_sent == 1, "no second test of a pair");

  const auto is_refused = [](const std::function<void()>& action) {
    const std::string message = message_of<Unavailable>(action);
    return message.find("from rank 0 on ") != std::string::npos && message.find("to rank 2 on ") != std::string::npos &&
           message.find("is corrupt under MPI") != std::string::npos;
  };
  const auto transport = team.transport(find_model("mpi"), {});
  const auto prepare = [&](DevicePair pair) {
    team.processes().collectively("preparing", [&] {
      const auto memory = transport->allocate(std::vector<std::size_t>(team.size(), 8));
      std::ignore = transport->prepare({{{{pair.from, memory.get()}, {pair.to, memory.get()}, {8}}}});
    });
  };
  require(is_refused([&] { prepare({0, 2}); }), "an exchange over the bad link");
  prepare({2, 0});
  for (const char* name : {"auto", "mpi_overlap"}) {
    require(is_refused([&] { std::ignore = team.choose_model(name, {}, {{{0, 2}}}); }), "a model for the bad link");
  }
  require(is_refused([] { Collectives collectives(all_devices("cpu")); }), "collectives, which use every link");
  run_ring(team, nothing);
}

/// A second MPI transport stands in for NCCL, and only it meets the fault.
void falls_back() {
  link_fault = {.from = 1, .to = 0, .effect = MpiFault::Effect::corrupt, .messages = 1};
  const Team team = all_devices("cpu");
  auto& kinds = team.impl().kinds;
  std::erase_if(kinds, [](const auto& kind) { return kind.name == "nccl"; });
  kinds.push_back(*std::ranges::find(kinds, "mpi", &detail::TransportKind::name));
  kinds.back().name = "nccl";
  for (int time = 0; time < 2; ++time) require(team.choose_model("auto").name == "mpi", "the next model");
  run_ring(team, nothing);
}

void dead_link() {
  link_fault = {.from = 1, .to = 0, .effect = MpiFault::Effect::lose};
  const Team team = all_devices("cpu");
  set_timeout(Seconds(1));
  run_ring(team, nothing);
}

void wrong_thread() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level);
  std::string refusal;
  std::jthread([&] { refusal = message_of<InputError>([] { all_devices("cpu"); }); }).join();
  require(refusal.starts_with("only the thread") == (level < MPI_THREAD_SERIALIZED), "a team on another thread");
  MPI_Finalize();
}

/// Four ranks only ask for memory, so a fault here cannot exhaust the host.
void shared_memory() {
  const Team team = all_devices("cpu");
  const auto refusal = [&](std::size_t bytes) {
    return message_of<OutOfMemory>([&] { detail::require_memory(team, {bytes}); });
  };
  const std::size_t third = team.local_devices().front().free_bytes() / 3;
  require(refusal(third).find("on cpu, which 4 ranks share") != std::string::npos, "the host's sum");
  require(refusal(team.first_local() == 0 ? third : 0).empty(), "one rank's large share");
  require(message_of<OutOfMemory>([&] { detail::require_memory(team, {third}, {third}); }).empty(), "released memory");

  rlimit addresses{};
  getrlimit(RLIMIT_AS, &addresses);
  const rlimit before = addresses;
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  addresses.rlim_cur = pages * getpagesize() + (256 << 20);
  setrlimit(RLIMIT_AS, &addresses);
  require(refusal(128 << 20).empty(), "each rank has its own ulimit");
  require(refusal(512 << 20).find("under `ulimit -v`") != std::string::npos, "ulimit");
  setrlimit(RLIMIT_AS, &before);
}

/// The last rank calls `mishap` outside any call.
void between_calls(const std::function<void()>& mishap) {
  const Team team = all_devices(device_choice);
  run_ring(team, nothing);
  if (team.first_local() == team.size() - 1) mishap();
  run_ring(team, nothing);
}

void within_a_call(const std::function<void()>& mishap) { run_ring(all_devices(device_choice), mishap); }

[[noreturn]] void fail() { throw DeviceError("the fan fell off"); }
[[noreturn]] void quit() { std::exit(0); }

/// The last rank leaves the team a second before it exits. A rank that gets past yoke's part of MPI_Finalize says so.
void exits_slowly() {
  MPI_Init(nullptr, nullptr);
  const auto on_delete = [](MPI_Comm, int, void*, void*) {
    fmt::print(stderr, "finalising\n");
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);  // before yoke's, and so deleted after it
  try {
    between_calls(fail);
  } catch (const DeviceError&) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  MPI_Finalize();
}

void run(const std::string& name) {
  const std::map<std::string, std::function<void()>> scenarios{
      {"group_calls", group_calls},
      {"own_communicator", own_communicator},
      {"large_message", large_message},
      {"corrupt_link", corrupt_link},
      {"falls_back", falls_back},
      {"dead_link", dead_link},
      {"wrong_thread", wrong_thread},
      {"shared_memory", shared_memory},
      {"slow_between_calls", [] { between_calls([] { std::this_thread::sleep_for(timeout() * 1.5); }); }},
      {"throws_between_calls", [] { between_calls(fail); }},
      {"exits_between_calls", [] { between_calls(quit); }},
      {"exits_slowly", exits_slowly},
      {"throws", [] { within_a_call(fail); }},
      {"exits", [] { within_a_call(quit); }},
      {"is_killed", [] { within_a_call([] { std::raise(SIGKILL); }); }},
      {"stalls", [] { within_a_call([] { std::this_thread::sleep_for(std::chrono::minutes(5)); }); }},
  };
  scenarios.at(name)();
}

}  // namespace
}  // namespace yoke::test

int main(int argc, char** argv) {
  if (argc > 2) yoke::test::model_name = argv[2];
  if (argc > 3) yoke::test::device_choice = argv[3];
  try {
    yoke::test::run(argc > 1 ? argv[1] : "");
  } catch (const std::exception& error) {
    fmt::print(stderr, "scenario: {}\n", error.what());
    return 1;
  }
  fmt::print("finished\n");
}
