// Runs the tasks of a dataflow region side by side, so that a deadlock or a race shows.
//
// Each task is a fiber that runs until it must wait. The youngest that is ready then goes on: the
// last in the text, and of the latest iteration. That order is the furthest from the one that g++
// alone would take. `fcuda verify` rewrites a design's dataflow regions to use this.
#ifndef FCUDA_DATAFLOW_H
#define FCUDA_DATAFLOW_H

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <initializer_list>
#include <type_traits>

#include "fcuda_channel.h"

namespace fcuda_hls {

constexpr size_t STACK_BYTES = 1 << 26;  // on-chip arrays are local variables

struct Task {
  void *context[5];
  const char *name, *wish, *channel;  // for the report of a deadlock
  bool (*ready)(const void *);
  const void *subject;
  void (*body)(void *);
  void *closure;
  bool eager;   // it only starts other tasks, and so goes before them all
  bool begun;
  Task *older;  // among the live tasks, or among the spare ones
};

inline const bool in_text_order = getenv("FCUDA_IN_TEXT_ORDER");  // as in Vitis's C simulation
inline Task top_task = {{}, "the top function"};
inline Task *running = &top_task, *youngest = &top_task, *spare;

inline Task **link_to(const Task *task) {
  Task **link = &youngest;
  while (*link != task) link = &(*link)->older;
  return link;
}

inline void describe_waits(const Task *task, char *text, size_t room) {
  if (!task) return;
  describe_waits(task->older, text, room);
  size_t used = strlen(text);
  if (task->wish) snprintf(text + used, room - used, "; %s waits %s %s", task->name, task->wish, task->channel);
}

inline Task *next_task() {
  for (bool eager : {true, false})
    for (Task *task = youngest; task; task = task->older)
      if (task->eager == eager && (!task->ready || task->ready(task->subject))) return task;
  char waits[1000] = "";
  describe_waits(youngest, waits, sizeof waits);
  fail("deadlock%s", waits);
}

inline void give_turn();

// A fiber outlives its task, and then waits to be given another.
inline void serve() {
  for (;;) {
    running->body(running->closure);
    *link_to(running) = running->older;
    running->older = spare, spare = running;
    give_turn();
  }
}

// AddressSanitizer would take these jumps for exceptions, and forget what it knows of the stack.
[[gnu::noinline, gnu::no_sanitize_address]] inline void jump_to(Task *task) {
  running = task;
  hooks().task = task == &top_task ? nullptr : task;
  if (task->begun) __builtin_longjmp(task->context, 1);
  static ucontext_t fresh;
  getcontext(&fresh);
  fresh.uc_stack.ss_size = STACK_BYTES;
  fresh.uc_stack.ss_sp =
      mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (fresh.uc_stack.ss_sp == MAP_FAILED) fail("there is no memory for another task");
  makecontext(&fresh, serve, 0);
  setcontext(&fresh);
}

[[gnu::noinline, gnu::no_sanitize_address]] inline void give_turn() {
  running->begun = true;
  if (!__builtin_setjmp(running->context)) jump_to(next_task());
}

inline void wait(const char *wish, const char *channel, bool (*ready)(const void *), const void *subject) {
  running->wish = wish, running->channel = channel, running->ready = ready, running->subject = subject;
  if (!ready) {  // it polls, and goes behind all the others
    *link_to(running) = running->older;
    running->older = nullptr;
    *link_to(nullptr) = running;
  }
  give_turn();
}

template <class Test> void wait_until(const Test &test, bool eager = false) {
  running->eager = eager;
  if (!test()) wait(nullptr, nullptr, [](const void *given) { return (*(const Test *)given)(); }, &test);
  running->eager = false;
}

template <class Body> void start(const char *name, bool eager, const Body &body) {
  if (in_text_order) return body();
  Task *task = spare ? spare : new Task();
  if (spare) spare = spare->older;
  task->name = name, task->eager = eager, task->ready = nullptr, task->closure = new Body(body);
  task->body = [](void *closure) { (*(Body *)closure)(), delete (Body *)closure; };
  task->older = youngest, youngest = task;
  hooks().wait = wait;
}

// A dataflow loop. Each task takes the iterations in order, but may run ahead of the other tasks.
template <int Tasks> class Loop {
 public:
  template <class Body> void iterate(const Body &body) {
    long number = begun++;
    start("a loop", true, [this, number, body] { body(Turn{rounds, number}), ended++; });
    wait_until([&] { return added() && begun - ended <= Tasks; }, true);
  }

  ~Loop() {
    wait_until([&] { return begun == ended; });
  }

  struct Turn {
    long *rounds, number;
  };

 private:
  bool added() const { return rounds[Tasks] == begun; }

  long rounds[Tasks + 1] = {};  // how often each task has ended, and how often all were started
  long begun = 0, ended = 0;
};

template <int Tasks> class Region {
 public:
  Region() : turn{own_rounds, 0} {}
  explicit Region(typename Loop<Tasks>::Turn turn) : turn(turn) {}

  // `after` numbers the earlier tasks whose arrays or scalars this one takes over.
  template <class Body> void add(const char *name, std::initializer_list<int> after, const Body &body) {
    int task = added++;
    for (int earlier : after)
      if (earlier >= 0) follows[task][earlier] = true;
    start(name, false, [this, task, body] {
      wait_until([&] { return may_start(task); });
      body();
      turn.rounds[task]++;
    });
  }

  void run() {
    turn.rounds[Tasks]++;
    wait_until([&] {
      for (int task = 0; task < Tasks; task++)
        if (turn.rounds[task] <= turn.number) return false;
      return true;
    }, true);
  }

 private:
  bool may_start(int task) const {
    for (int earlier = 0; earlier < task; earlier++)
      if (follows[task][earlier] && turn.rounds[earlier] <= turn.number) return false;
    return turn.rounds[task] == turn.number;
  }

  long own_rounds[Tasks + 1] = {};
  typename Loop<Tasks>::Turn turn;
  bool follows[Tasks][Tasks] = {};
  int added = 0;
};

// For the `after` of a task: a stream needs no wait for the end of its writer.
template <class T> int writer_of(const T &, int task) {
  return std::is_base_of_v<Fifo, std::remove_all_extents_t<T>> ? -1 : task;
}

// What `#pragma HLS stream` says. It also applies to arrays, of streams or of anything else.
template <class T> void state_depth(T &variable, const char *name, size_t depth) {
  if constexpr (std::is_array_v<T>) {
    for (auto &element : variable) state_depth(element, name, depth);
  } else if constexpr (std::is_base_of_v<Fifo, T>) {
    variable.name = name, variable.depth = depth;
  }
}

}  // namespace fcuda_hls

// What `#pragma HLS interface m_axi` says. It matters only to an hls::burst_maxi.
template <class Port> void fcuda_state_adapter(const Port &, int, int, int, int, int) {}

#endif
