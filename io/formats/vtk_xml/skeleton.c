// Every rank walks from tag to tag, and reads only the pages that hold some. To get past long
// texts, the ranks first search a share of the file each. Base64 has no blank at which
// io/text/chunks.h could cut it, so that search goes by pages.
#include "io/formats/vtk_xml/skeleton.h"

#include "kernels/base/host.h"

#include <stdlib.h>

enum {
  PAGE_BYTES = 4096,
  PAGES_OF_A_READ = 64,
  MAX_DEPTH = 64,
  MAX_TAG_BYTES = 1 << 18,
  MAX_XML_BYTES = 1 << 28,
  END = -1,
};

typedef struct {
  const mp_io_comm *comm;
  const mp_text_file *file;
  int64_t at;
  char page[PAGE_BYTES];
  int64_t page_start, page_end;
  int64_t *marks; // The first '<' of each page that has one; NULL until a text is long.
  int mark_count, next_mark;
  int open[MAX_DEPTH], depth; // The tags of the elements that have not ended.
  mp_vtk_skeleton skeleton;
} walker;

static int byte_at(walker *w, int64_t address) {
  if (address >= w->file->end || mp_failed())
    return END;
  if (address < w->page_start || address >= w->page_end) {
    w->page_start = address - address % PAGE_BYTES;
    w->page_end = MP_MIN(w->page_start + PAGE_BYTES, w->file->end);
    if (!mp_input_files_read(&w->file->pool->files, w->file->file, w->page_start,
                             (size_t)(w->page_end - w->page_start), w->page))
      return END;
  }
  return (unsigned char)w->page[address - w->page_start];
}

static bool is_at(walker *w, const char *text) {
  for (int at = 0; text[at]; at++)
    if (byte_at(w, w->at + at) != text[at])
      return false;
  return true;
}

static void skip_blanks(walker *w) {
  while (byte_at(w, w->at) != END && byte_at(w, w->at) <= ' ')
    w->at++;
}

// Gives each page the address of its first '<', and leaves 0 for one that has none.
static void mark_pages(const mp_text_file *file, int64_t first_page, int64_t pages,
                       int64_t *marks) {
  mp_cursor text;
  const int64_t start = first_page * PAGE_BYTES;
  MP_HOST_SCRATCH char *buffer = mp_cursor_load(&text, file, start, start + pages * PAGE_BYTES);
  for (int64_t at = 0; at < text.end - text.at; at += PAGE_BYTES) {
    const char *found =
        memchr(buffer + at, '<', (size_t)MP_MIN(text.end - text.at - at, PAGE_BYTES));
    marks[at / PAGE_BYTES] = found ? start + (found - buffer) : 0;
  }
}

static void mark_later_pages(walker *w) {
  const int64_t next = w->page_start / PAGE_BYTES + 1;
  const int64_t all = (w->file->end + PAGE_BYTES - 1) / PAGE_BYTES - next;
  const mp_io_share own = mp_io_share_of(w->comm, all);
  MP_HOST_SCRATCH int64_t *marks = MP_HOST_NEW(int64_t, own.count);
#pragma omp parallel for schedule(dynamic) if (own.count > PAGES_OF_A_READ)
  for (int64_t at = 0; at < own.count; at += PAGES_OF_A_READ)
    mark_pages(w->file, next + own.first + at, MP_MIN(own.count - at, PAGES_OF_A_READ), marks + at);
  int count = 0;
  for (int64_t at = 0; at < own.count; at++)
    if (marks[at] > 0)
      marks[count++] = marks[at];
  w->marks = w->comm->gather_all(marks, count, sizeof *marks, &w->mark_count);
}

// The next '<', or the file's end. The present page must be loaded.
static int64_t find_markup(walker *w) {
  const char *from = w->page + (w->at - w->page_start);
  const char *found = memchr(from, '<', (size_t)(w->page_end - w->at));
  if (found)
    return w->at + (found - from);
  if (!w->marks)
    mark_later_pages(w);
  while (w->next_mark < w->mark_count && w->marks[w->next_mark] < w->at)
    w->next_mark++;
  return w->next_mark < w->mark_count ? w->marks[w->next_mark] : w->file->end;
}

static void pass_text(walker *w) {
  const int64_t start = w->at;
  w->at = find_markup(w);
  if (w->depth == 0)
    return;
  mp_vtk_tag *owner = &w->skeleton.tags[w->open[w->depth - 1]];
  owner->has_split_text = owner->text_end > 0;
  owner->text_start = start;
  owner->text_end = w->at;
}

static void pass_until(walker *w, const char *end) {
  const int64_t start = w->at;
  while (byte_at(w, w->at) != END && !is_at(w, end))
    w->at++;
  if (!is_at(w, end))
    mp_text_file_refuse(w->file, start, "the file ends before \"%s\"", end);
  w->at += (int64_t)strlen(end);
}

static void pass_declaration(walker *w) {
  while (byte_at(w, w->at) != END && !is_at(w, ">") && !is_at(w, "["))
    w->at++;
  if (is_at(w, "["))
    mp_text_file_refuse(w->file, w->at, "CDATA and the declarations of a DOCTYPE are not read");
  w->at++;
}

static void put(mp_vtk_skeleton *skeleton, const char *text) {
  for (; *text; text++)
    *MP_APPEND(skeleton->xml, skeleton->xml_bytes) = *text;
}

// Copies a tag, as one line, and returns the byte before its '>'.
static int copy_tag(walker *w) {
  const int64_t start = w->at;
  int quote = 0, last = 0;
  for (int byte; (byte = byte_at(w, w->at++)) != '>' || quote; last = byte) {
    if (byte == END || w->at - start > MAX_TAG_BYTES) {
      mp_text_file_refuse(w->file, start, "this tag does not end");
      break;
    }
    if (quote ? byte == quote : byte == '"' || byte == '\'')
      quote ^= byte;
    *MP_APPEND(w->skeleton.xml, w->skeleton.xml_bytes) = (char)MP_MAX(byte, ' ');
  }
  put(&w->skeleton, ">\n");
  return last;
}

static void take_tag(walker *w) {
  const mp_vtk_tag tag = {w->at, .starts_element = !is_at(w, "</")};
  *MP_APPEND(w->skeleton.tags, w->skeleton.tag_count) = tag;
  const bool is_empty = copy_tag(w) == '/';
  if (w->skeleton.xml_bytes > MAX_XML_BYTES)
    mp_text_file_refuse(w->file, tag.address, "the tags have over %d MiB", MAX_XML_BYTES >> 20);
  if (!tag.starts_element)
    w->depth = MP_MAX(w->depth - 1, 0);
  else if (w->depth == MAX_DEPTH)
    mp_text_file_refuse(w->file, tag.address, "elements nest more than %d deep", MAX_DEPTH);
  else if (!is_empty)
    w->open[w->depth++] = w->skeleton.tag_count - 1;
}

static void take_appended_data(walker *w) {
  const int depth = w->depth;
  take_tag(w);
  if (w->depth == depth)
    return;
  skip_blanks(w);
  w->skeleton.appended_start = is_at(w, "_") ? w->at + 1 : 0;
  put(&w->skeleton, "</AppendedData></VTKFile>");
  w->depth = 0;
}

mp_vtk_skeleton mp_vtk_skeleton_read(const mp_io_comm *comm, const mp_text_file *file) {
  walker w = {comm, file, .at = file->start};
  while (w.depth > 0 || w.skeleton.tag_count == 0) {
    skip_blanks(&w);
    const int byte = byte_at(&w, w.at);
    if (byte == END)
      break;
    if (byte != '<')
      pass_text(&w);
    else if (is_at(&w, "<!--"))
      pass_until(&w, "-->");
    else if (is_at(&w, "<?"))
      pass_until(&w, "?>");
    else if (is_at(&w, "<!"))
      pass_declaration(&w);
    else if (is_at(&w, "<AppendedData"))
      take_appended_data(&w);
    else
      take_tag(&w);
  }
  if (w.depth > 0)
    mp_text_file_refuse(file, w.skeleton.tags[w.open[w.depth - 1]].address,
                        "the file ends within this element; copy or write it again");
  *MP_APPEND(w.skeleton.xml, w.skeleton.xml_bytes) = '\0';
  free(w.marks);
  return w.skeleton;
}

void mp_vtk_skeleton_free(mp_vtk_skeleton *skeleton) {
  free(skeleton->xml);
  free(skeleton->tags);
}
