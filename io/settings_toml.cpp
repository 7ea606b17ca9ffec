// The one file that sees toml++.
#include "io/settings.h"

#include "io/job_text.h"
#include "kernels/host.h"

#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
// Some typos, such as "[.a]", trip an assertion on their way to an ordinary parse error.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <string>

namespace {

constexpr int most_depth = 64;

void convert(const toml::node &node, mp_setting *setting, const std::string &path, int depth);

void add_child(mp_setting *parent, const std::string &key, const toml::node &node,
               const std::string &path, int depth) {
  const std::string origin = path + ":" + std::to_string(node.source().begin.line);
  mp_setting *child = mp_setting_add(parent, key.c_str(), origin.c_str());
  if (key.find('\0') != std::string::npos)
    mp_setting_refuse(child, "the key holds a NUL character; remove it");
  else if (depth == most_depth)
    mp_setting_refuse(child, "tables and lists may be nested at most %d deep", most_depth);
  else
    convert(node, child, path, depth + 1);
}

void convert(const toml::node &node, mp_setting *setting, const std::string &path, int depth) {
  if (const auto *table = node.as_table()) {
    setting->kind = MP_SETTING_TABLE;
    for (const auto &[key, child] : *table)
      add_child(setting, std::string(key.str()), child, path, depth);
  } else if (const auto *list = node.as_array()) {
    setting->kind = MP_SETTING_LIST;
    for (const toml::node &child : *list)
      add_child(setting, std::to_string(setting->child_count + 1), child, path, depth);
  } else if (const auto *text = node.as_string()) {
    setting->kind = MP_SETTING_TEXT;
    setting->text = mp_text_copy(text->get().c_str());
    if (text->get().find('\0') != std::string::npos)
      mp_setting_refuse(setting, "the text holds a NUL character; remove it");
  } else if (const auto *integer = node.as_integer()) {
    setting->kind = MP_SETTING_INTEGER;
    setting->integer = integer->get();
  } else if (const auto *real = node.as_floating_point()) {
    setting->kind = MP_SETTING_REAL;
    setting->real = real->get();
  } else if (const auto *boolean = node.as_boolean()) {
    setting->kind = MP_SETTING_BOOLEAN;
    setting->integer = boolean->get();
  } else {
    setting->kind = MP_SETTING_DATE;
  }
}

} // namespace

bool mp_settings_parse(mp_setting *root, const char *text, size_t bytes, const char *path) {
  *root = {};
  root->origin = mp_text_copy(path);
  const toml::parse_result result = toml::parse(std::string_view(text, bytes));
  if (!result) {
    const toml::source_position at = result.error().source().begin;
    return mp_fail(MP_BAD_INPUT, "%s:%u:%u: not valid TOML: %s%s", path, at.line, at.column,
                   std::string(result.error().description()).c_str(),
                   mp_job_text_hint(text, at.line));
  }
  convert(result.table(), root, path, 0);
  return !mp_failed();
}
