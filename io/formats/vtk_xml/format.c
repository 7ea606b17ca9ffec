// VTK XML's UnstructuredGrid and PolyData, and the parallel files that list pieces of them.
#include "io/source/format.h"

#include "io/file/paths.h"
#include "io/formats/vtk_xml/arrays.h"
#include "io/formats/vtk_xml/cells.h"
#include "io/formats/vtk_xml/fields.h"
#include "kernels/base/host.h"

typedef struct {
  const mp_vtk_document *top;
  const xmlNode *summary; // The dataset of a parallel file, or NULL.
  xmlHashTable *global_names;
  bool has_partitions, has_step;
  int partition; // That of the next piece.
} reader;

static void refuse_type(const mp_vtk_document *document) {
  static const struct {
    const char *type, *what;
  } others[] = {
      {"ImageData", "a structured grid, .vti"},
      {"RectilinearGrid", "a structured grid, .vtr"},
      {"StructuredGrid", "a structured grid, .vts"},
      {"PImageData", "a structured grid, .pvti"},
      {"PRectilinearGrid", "a structured grid, .pvtr"},
      {"PStructuredGrid", "a structured grid, .pvts"},
      {"vtkMultiBlockDataSet", "a list of blocks, .vtm"},
      {"Collection", "a list of time steps, .pvd"},
  };
  const char *what = "no single mesh";
  for (int at = 0; at < MP_COUNT_OF(others); at++)
    if (strcmp(document->type, others[at].type) == 0)
      what = others[at].what;
  mp_fail(MP_BAD_INPUT, "%s: VTK XML of type %.40s (%s) is not read; %s", document->file.file->path,
          document->type, what,
          strstr(what, "list") ? "name one of the files in it"
                               : "save it as an UnstructuredGrid or PolyData");
}

static bool is_mesh(const char *type) {
  return strcmp(type, "UnstructuredGrid") == 0 || strcmp(type, "PolyData") == 0;
}

// The element that the file's type names, or NULL after a failure.
static const xmlNode *find_dataset(const mp_vtk_document *document, bool may_be_parallel) {
  const char *type = document->type;
  const bool is_parallel = type[0] == 'P' && is_mesh(type + 1);
  const xmlNode *dataset = mp_vtk_child(document->root, type);
  if (is_parallel && !may_be_parallel)
    MP_VTK_REFUSE(document, document->root, "a piece cannot be a parallel file itself");
  else if (!is_parallel && !is_mesh(type))
    refuse_type(document);
  else if (!dataset)
    MP_VTK_REFUSE(document, document->root, "the element %s is missing", type);
  return mp_failed() ? NULL : dataset;
}

// The times are those of the input, or else of its first piece.
static void choose_step(reader *r, const mp_vtk_document *document, const xmlNode *dataset) {
  if (r->has_step)
    return;
  int count;
  double *times = mp_vtk_read_times(document, dataset, &count);
  if (!times && dataset == r->summary && mp_vtk_child(dataset, "Piece"))
    return;
  mp_timeline_add(&document->source->timeline, document->file.file->path, count, times);
  mp_source_choose_step(document->source);
  r->has_step = true;
}

static void describe_points(const mp_vtk_document *document, const xmlNode *piece, int partition) {
  const int64_t rows = mp_vtk_count(document, piece, "NumberOfPoints", -1);
  if (rows == 0)
    return;
  const xmlNode *array = mp_vtk_first_array(document, mp_vtk_child(piece, "Points"));
  if (!array || mp_vtk_has_strings(array)) {
    MP_VTK_REFUSE(document, piece, "this Piece lacks the numbers of its Points");
    return;
  }
  const mp_dataset *points = mp_vtk_open_rows(document, array, rows);
  if (points && points->components != 2 && points->components != 3)
    MP_VTK_REFUSE(document, array, "Points need a NumberOfComponents of 3, or 2");
  else if (points)
    mp_source_add_points(document->source,
                         (mp_segment){.rows = rows, .dataset = points, .limit = points->components},
                         0, partition);
}

static void describe_piece(reader *r, const mp_vtk_document *document, const xmlNode *piece) {
  const mp_source *source = document->source;
  const int64_t first_point = source->points.rows, first_cell = source->types.rows;
  describe_points(document, piece, r->has_partitions ? r->partition++ : -1);
  mp_vtk_describe_cells(document, piece, first_point);
  if (source->points.rows > first_point)
    mp_vtk_describe_fields(document, piece, r->summary, MP_ON_POINTS, first_point);
  if (source->types.rows > first_cell)
    mp_vtk_describe_fields(document, piece, r->summary, MP_ON_CELLS, first_cell);
}

static bool has_several_pieces(const xmlNode *dataset) {
  const xmlNode *first = mp_vtk_child(dataset, "Piece");
  return first && mp_vtk_next(first, "Piece");
}

static void describe_dataset(reader *r, mp_vtk_document *document, const xmlNode *dataset) {
  const bool has_several = has_several_pieces(dataset);
  r->has_partitions |= has_several;
  choose_step(r, document, dataset);
  mp_vtk_read_field_data(document, dataset, r->global_names);
  for (const xmlNode *piece = mp_vtk_child(dataset, "Piece"); piece && !mp_failed();
       piece = mp_vtk_next(piece, "Piece")) {
    document->piece += has_several;
    describe_piece(r, document, piece);
  }
}

static const mp_input_file *list_piece_file(const mp_vtk_document *top, const xmlNode *piece) {
  const char *name = mp_vtk_text(piece, "Source");
  if (!*name)
    MP_VTK_REFUSE(top, piece, "this Piece has no Source");
  if (strstr(name, "://"))
    MP_VTK_REFUSE(top, piece, "%s is a URL, and those are never followed; name a local file", name);
  MP_HOST_SCRATCH char *path = mp_path_beside(top->file.file->path, name);
  return mp_failed() ? NULL : mp_input_files_add(&top->source->pool.files, path);
}

static void describe_piece_file(reader *r, const char *path) {
  mp_vtk_document document;
  const xmlNode *dataset =
      mp_vtk_open(&document, r->top->source, path) ? find_dataset(&document, false) : NULL;
  if (dataset)
    describe_dataset(r, &document, dataset);
  mp_vtk_close(&document);
}

static void describe_parallel(reader *r) {
  mp_source *source = r->top->source;
  MP_HOST_SCRATCH const mp_input_file **files = NULL;
  int count = 0;
  for (const xmlNode *piece = mp_vtk_child(r->summary, "Piece"); piece && !mp_failed();
       piece = mp_vtk_next(piece, "Piece"))
    *MP_APPEND(files, count) = list_piece_file(r->top, piece);
  source->comm.compare_files(&source->pool.files);
  r->has_partitions = count > 1;
  choose_step(r, r->top, r->summary);
  mp_vtk_read_field_data(r->top, r->summary, r->global_names);
  for (int at = 0; at < count && !mp_failed(); at++)
    describe_piece_file(r, files[at]->path);
}

static void describe(mp_source *source, hid_t file) {
  (void)file;
  // A file's bytes decide which collective calls are made.
  source->comm.compare_files(&source->pool.files);
  mp_vtk_document top;
  const xmlNode *dataset =
      mp_vtk_open(&top, source, source->options->path) ? find_dataset(&top, true) : NULL;
  reader r = {&top, .global_names = mp_require_memory(xmlHashCreate(0))};
  if (dataset && is_mesh(top.type)) {
    describe_dataset(&r, &top, dataset);
  } else if (dataset) {
    r.summary = dataset;
    describe_parallel(&r);
  }
  xmlHashFree(r.global_names, NULL);
  mp_vtk_close(&top);
}

// The first element must be VTKFile. The XML declaration, comments and a DOCTYPE may precede it.
static bool probe(const mp_input_options *options, hid_t file) {
  char head[MP_HEAD_BYTES];
  mp_file_read_head(options->path, head);
  const char *at = head + strspn(head, " \t\r\n\xef\xbb\xbf");
  while (at && at[0] == '<' && (at[1] == '?' || at[1] == '!')) {
    at = strncmp(at, "<!--", 4) == 0 ? strstr(at, "-->") : at + 1;
    at = at ? strchr(at, '<') : NULL;
  }
  return file < 0 && at && strncmp(at, "<VTKFile", 8) == 0;
}

const mp_mesh_format mp_vtk_xml_format = {.name = "VTK XML", .probe = probe, .describe = describe};
