// meshpipe._core: meshpipe.h, function for function. The Python beside it checks the arrays'
// shapes, keeps them alive, and lets one thread in at a time.
#include "pipeline/api/meshpipe.h"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <omp.h>
#include <sys/mman.h>
#include <unistd.h>

namespace nb = nanobind;

namespace {

using given = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
using taken = nb::ndarray<nb::c_contig, nb::device::cpu>;
using text = std::optional<nb::bytes>; // Names are bytes here, as a file's need not be UTF-8.

template <typename Item> const Item *items_of(const std::optional<given> &array) {
  return array ? static_cast<const Item *>(array->data()) : nullptr;
}

// Small pages cost more to fault in than the copy does. NumPy asks for huge ones, but VTK does not.
template <typename Item> Item *room_of(const std::optional<taken> &array) {
  if (!array)
    return nullptr;
  constexpr size_t worthwhile_bytes = 4 << 20;
  auto *start = static_cast<char *>(array->data());
  const size_t into_page = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(getpagesize());
  if (array->nbytes() >= worthwhile_bytes)
    madvise(start - into_page, array->nbytes(), MADV_HUGEPAGE);
  return static_cast<Item *>(array->data());
}

const char *characters_of(const text &name) {
  return name ? name->c_str() : nullptr;
}

text text_of(const char *name) {
  return name ? text(nb::bytes(name)) : std::nullopt;
}

std::vector<const char *> list_of(const std::vector<nb::bytes> &texts) {
  std::vector<const char *> list;
  list.reserve(texts.size() + 1);
  for (const nb::bytes &item : texts)
    list.push_back(item.c_str());
  list.push_back(nullptr);
  return list;
}

template <typename Function, typename... Arguments>
int without_gil(Function function, Arguments... arguments) {
  const nb::gil_scoped_release released;
  return function(arguments...);
}

struct Session {
  meshpipe_session *handle = nullptr;
  std::vector<std::string> warnings;
  bool is_interrupted = false; // A signal handler has raised, and its exception is pending.
};

void note_warning(void *session, meshpipe_log_kind kind, const char *line) {
  if (kind == MESHPIPE_WARNING)
    static_cast<Session *>(session)->warnings.emplace_back(line);
}

int run_signal_handlers(void *user) {
  auto *session = static_cast<Session *>(user);
  const nb::gil_scoped_acquire held;
  session->is_interrupted = session->is_interrupted || PyErr_CheckSignals() != 0;
  return session->is_interrupted;
}

int open_session(Session &session, std::optional<MPI_Fint> comm) {
  int has_started = 0;
  MPI_Initialized(&has_started);
  // Without MPI, converting the handle would abort, where meshpipe_create says what is wrong.
  MPI_Comm ranks = !comm ? MPI_COMM_NULL : has_started ? MPI_Comm_f2c(*comm) : MPI_COMM_WORLD;
  const int status = without_gil(meshpipe_create, ranks, &session.handle);
  meshpipe_on_log(session.handle, note_warning, &session);
  meshpipe_on_poll(session.handle, run_signal_handlers, &session);
  return status;
}

nb::tuple run(Session &session, const nb::bytes &job, const std::vector<nb::bytes> &settings,
              unsigned flags) {
  session.warnings.clear();
  session.is_interrupted = false;
  const int status =
      without_gil(meshpipe_run, session.handle, job.c_str(), list_of(settings).data(), flags);
  if (session.is_interrupted)
    throw nb::python_error();
  nb::list warnings;
  for (const std::string &warning : session.warnings)
    warnings.append(nb::bytes(warning.c_str()));
  return nb::make_tuple(status, warnings);
}

void bind_giving(nb::class_<Session> &type) {
  type.def("give_points", [](Session &s, int64_t count, int64_t owned,
                             const std::optional<given> &ids, int number, const given &xyz) {
    meshpipe_give_points(s.handle, count, owned, items_of<int64_t>(ids), meshpipe_type(number),
                         xyz.data());
  });
  type.def("give_cells", [](Session &s, int64_t count, const std::optional<given> &ids,
                            int cell_type, int index, const given &corners) {
    meshpipe_give_cells(s.handle, count, items_of<int64_t>(ids), cell_type, meshpipe_type(index),
                        corners.data());
  });
  type.def("give_mixed_cells", [](Session &s, int64_t count, const std::optional<given> &ids,
                                  const given &types, int index, const given &offsets,
                                  const given &corners) {
    meshpipe_give_mixed_cells(s.handle, count, items_of<int64_t>(ids), items_of<uint8_t>(types),
                              meshpipe_type(index), offsets.data(), corners.data());
  });
  type.def("give_field", [](Session &s, const nb::bytes &name, int on, int number, int components,
                            const text &role, int64_t rows, const given &values) {
    const meshpipe_field field{name.c_str(), meshpipe_place(on),  meshpipe_type(number),
                               components,   characters_of(role), rows};
    meshpipe_give_field(s.handle, &field, values.data());
  });
  type.def(
      "give_texts", [](Session &s, const nb::bytes &name, const std::vector<nb::bytes> &texts) {
        const meshpipe_field field{name.c_str(),  MESHPIPE_ON_MESH,
                                   MESHPIPE_TEXT, 1,
                                   nullptr,       static_cast<int64_t>(texts.size())};
        meshpipe_give_field(s.handle, &field, static_cast<const void *>(list_of(texts).data()));
      });
  type.def("give_set", [](Session &s, const nb::bytes &name, int kind, std::optional<int64_t> id,
                          const text &word, const text &tag_field, const given &marks) {
    const meshpipe_set set{name.c_str(),   meshpipe_set_kind(kind), id.has_value(),
                           id.value_or(0), characters_of(word),     characters_of(tag_field)};
    meshpipe_give_set(s.handle, &set, items_of<uint8_t>(marks));
  });
}

void bind_describing(nb::class_<Session> &type) {
  type.def("report", [](Session &s) { return text_of(meshpipe_result_report(s.handle)); });
  type.def("sizes", [](Session &s) {
    const meshpipe_sizes *sizes = meshpipe_result_sizes(s.handle);
    return nb::make_tuple(sizes->points, sizes->owned_points, sizes->cells, sizes->corners,
                          int(sizes->point_type), sizes->cell_type);
  });
  type.def("fields", [](Session &s) {
    nb::list fields;
    for (int at = 0; const meshpipe_field *field = meshpipe_result_field(s.handle, at); at++)
      fields.append(nb::make_tuple(text_of(field->name), int(field->on), int(field->type),
                                   field->components, text_of(field->role), field->rows));
    return fields;
  });
  type.def("sets", [](Session &s) {
    nb::list sets;
    for (int at = 0; const meshpipe_set *set = meshpipe_result_set(s.handle, at); at++)
      sets.append(nb::make_tuple(text_of(set->name), int(set->kind),
                                 set->has_id ? std::optional(set->id) : std::nullopt,
                                 text_of(set->type), text_of(set->tag_field)));
    return sets;
  });
}

void bind_taking(nb::class_<Session> &type) {
  using maybe = const std::optional<taken> &;
  type.def("take_points", [](Session &s, maybe ids, int number, maybe xyz) {
    return without_gil(meshpipe_take_points, s.handle, room_of<int64_t>(ids), nullptr,
                       meshpipe_type(number), room_of<void>(xyz));
  });
  type.def("take_cells",
           [](Session &s, maybe ids, maybe types, int index, maybe offsets, maybe corners) {
             return without_gil(meshpipe_take_cells, s.handle, room_of<int64_t>(ids),
                                room_of<uint8_t>(types), meshpipe_type(index),
                                room_of<void>(offsets), room_of<void>(corners));
           });
  type.def("take_field", [](Session &s, int at, maybe values) {
    return without_gil(meshpipe_take_field, s.handle, meshpipe_result_field(s.handle, at),
                       room_of<void>(values));
  });
  type.def("take_texts", [](Session &s, int at) {
    const meshpipe_field *field = meshpipe_result_field(s.handle, at);
    std::vector<const char *> texts(static_cast<size_t>(field->rows));
    meshpipe_take_field(s.handle, field, static_cast<void *>(texts.data()));
    return std::vector<nb::bytes>(texts.begin(), texts.end());
  });
  type.def("take_set", [](Session &s, int at, maybe marks) {
    return without_gil(meshpipe_take_set, s.handle, at, room_of<uint8_t>(marks));
  });
  type.def("take_maps", [](Session &s, int on, maybe old_to_new, maybe new_to_old) {
    return without_gil(meshpipe_take_maps, s.handle, meshpipe_place(on),
                       room_of<int64_t>(old_to_new), room_of<int64_t>(new_to_old));
  });
}

} // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false); // A session lasts as long as the interpreter.
  module.def("version", meshpipe_version);
  module.def("end_threads", [] { omp_pause_resource_all(omp_pause_hard); });
  nb::class_<Session> type(module, "Session");
  type.def(nb::init<>());
  type.def("open", open_session);
  type.def("close", [](Session &s) { meshpipe_destroy(std::exchange(s.handle, nullptr)); });
  type.def("clear", [](Session &s) { meshpipe_clear(s.handle); });
  type.def("message", [](Session &s) { return nb::bytes(meshpipe_message(s.handle)); });
  type.def("run", run);
  bind_giving(type);
  bind_describing(type);
  bind_taking(type);
}
