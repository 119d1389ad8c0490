// Runs the tasks of a dataflow region side by side, so that a deadlock shows.
//
// Each task has a thread, but only one runs at a time, until it must wait. The task that stands
// last in the text then goes first: the order furthest from the one that g++ alone would take.
// `fcuda verify` rewrites a design's dataflow regions to use this.
#ifndef FCUDA_DATAFLOW_H
#define FCUDA_DATAFLOW_H

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

namespace fcuda_dataflow {

struct Channel {
  std::string name;
  std::size_t depth = 2;  // Vitis's default
};

struct Task {
  std::string name, wish;
  std::function<bool()> ready;
  bool done = false;
  std::condition_variable turn;
};

struct Scheduler {
  Task top, *running = &top;
  std::list<Task *> tasks{&top};  // in the order in which they get their chance
  std::mutex mutex;
};

inline Scheduler &scheduler() {
  static Scheduler one;
  return one;
}

inline bool in_task() { return scheduler().running != &scheduler().top; }

[[noreturn]] inline void fail(const std::string &what) {
  std::fprintf(stderr, "hls: %s\n", what.c_str());
  std::_Exit(1);
}

inline void give_turn() {
  std::lock_guard<std::mutex> lock(scheduler().mutex);
  std::string waiting;
  for (Task *task : scheduler().tasks) {
    if (task->ready()) return (scheduler().running = task)->turn.notify_one();
    if (!task->wish.empty()) waiting = "; " + task->name + " waits " + task->wish + waiting;
  }
  fail("deadlock" + waiting);
}

inline void await_turn(Task &self) {
  std::unique_lock<std::mutex> lock(scheduler().mutex);
  self.turn.wait(lock, [&] { return scheduler().running == &self; });
}

inline void wait(const std::string &wish, std::function<bool()> ready) {
  Task &self = *scheduler().running;
  self.wish = wish, self.ready = ready;
  if (!in_task()) self.name = "the top function";
  give_turn();
  await_turn(self);
}

inline void pause() {
  scheduler().tasks.remove(scheduler().running);
  scheduler().tasks.push_back(scheduler().running);
  wait("", [] { return true; });
}

class Region {
 public:
  // `after` numbers the earlier tasks whose arrays or scalars this one takes over.
  void add(const char *name, std::vector<int> after, std::function<void()> body) {
    std::vector<Task *> earlier;
    for (int number : after) earlier.push_back(&*std::next(tasks.begin(), number));
    tasks.emplace_back();
    Task *task = &tasks.back();
    task->name = name, task->wish = "for an earlier task to end";
    task->ready = [earlier] {
      for (Task *other : earlier)
        if (!other->done) return false;
      return true;
    };
    scheduler().tasks.push_front(task);
    threads.emplace_back([task, body] {
      await_turn(*task);
      body();
      task->done = true;
      scheduler().tasks.remove(task);
      give_turn();
    });
  }

  void run() {
    wait("", [&] {
      for (Task &task : tasks)
        if (!task.done) return false;
      return true;
    });
    for (std::thread &thread : threads) thread.join();
  }

 private:
  std::list<Task> tasks;
  std::vector<std::thread> threads;
};

}  // namespace fcuda_dataflow

// What `#pragma HLS stream` says. It also applies to arrays, of streams or of anything else.
template <class T> void fcuda_state_depth(T &variable, const char *name, std::size_t depth) {
  if constexpr (std::is_array_v<T>) {
    for (auto &element : variable) fcuda_state_depth(element, name, depth);
  } else if constexpr (std::is_base_of_v<fcuda_dataflow::Channel, T>) {
    variable.name = std::string("'") + name + "'";
    variable.depth = depth;
  }
}

#endif
