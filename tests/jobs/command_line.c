#include "tests/support/commands.h"

#include <sys/stat.h>
#include <unistd.h>

static void write_small_job(const char *stages) {
  const test_mesh mesh = mesh_ragged_surface(6);
  mesh_write(&mesh, "in.hdf", AS_GRID);
  write_job(stages);
}

COMMAND_TEST(command_line, help_and_version_print_once) {
  cr_assert_str_eq(run_ok(3, "meshpipe --version").out, "meshpipe " MP_VERSION "\n");
  const char *help = run_ok(0, "meshpipe --help").out;
  cr_assert(strstr(help, "--set KEY=VALUE") && strstr(help, "weld"));
  cr_assert(strstr(run_ok(0, "meshpipe help smooth").out, "default -0.53"));
}

COMMAND_TEST(command_line, the_log_and_report_cover_each_stage) {
  write_small_job("{op = 'weld'}, {op = 'smooth'}");
  const outcome result = run_ok(2, "meshpipe job.toml");
  const char *backend = test_has_gpu() ? "cuda" : "cpu";
  cr_assert(strstr(result.out, test_format("backend %s", backend)));
  cr_assert_str_eq(json_string_value(report_value("backend")), backend);
  cr_assert_str_empty(result.err);
  static const char *const steps[][2] = {
      {"read", "input"}, {"weld", "stages.0"}, {"smooth", "stages.1"}, {"write", "output"}};
  for (int at = 0; at < MP_COUNT_OF(steps); at++) {
    const test_mesh mesh = mesh_read(at == 0 ? "in.hdf" : "out.hdf");
    cr_assert(strstr(result.out, test_format("\n%-12s %11d points %11d cells", steps[at][0],
                                             mesh.verts, mesh.cells)),
              "%s", result.out);
    cr_assert_eq(report_integer(test_format("%s.points", steps[at][1])), mesh.verts);
    cr_assert_eq(report_integer(test_format("%s.cells", steps[at][1])), mesh.cells);
    cr_assert_gt(json_real_value(report_value(test_format("%s.seconds", steps[at][1]))), 0);
  }
  cr_assert_str_eq(json_string_value(report_value("version")), MP_VERSION);
  cr_assert_str_eq(json_string_value(report_value("stages.1.op")), "smooth");
  cr_assert(json_is_null(report_value("resumed_from")) &&
            json_real_value(report_value("seconds")) > 0);
  cr_assert_gt(report_integer("peak_host_bytes"), 0);
  cr_assert_eq(report_integer("peak_device_bytes") > 0, test_has_gpu());
  cr_assert_str_empty(run_ok(2, "meshpipe job.toml --quiet").out);
}

COMMAND_TEST(command_line, set_reaches_nested_stages_and_takes_the_type_of_its_key) {
  write_small_job("{op = 'weld'}, {op = 'repeat', times = 1, stages = [{op = 'smooth'}]}");
  run_ok(
      0,
      "meshpipe --set stage.2.stages.1.iterations=50 job.toml --set=stage.2.stages.1.method=taubin "
      "--set stage.2.times=2 --set run.threads=5");
  cr_assert_eq(report_integer("stages.1.stages.1.iterations"), 50);
  cr_assert_str_eq(json_string_value(report_value("stages.1.stages.1.method")), "taubin");
  cr_assert_eq(report_integer("threads"), 5);
  run_ok(0, "meshpipe job.toml --set output.report=12");
  cr_assert_eq(access("12", R_OK), 0);
}

COMMAND_TEST(command_line, job_paths_follow_the_job_and_set_paths_the_working_folder) {
  write_small_job("");
  run_ok(0, "mkdir 'a b:c' && mv in.hdf job.toml 'a b:c'");
  run_ok(4, "meshpipe 'a b:c/job.toml'");
  run_ok(0, "meshpipe 'a b:c/job.toml' --set 'output.path=\"q\"=\xff.hdf' --set "
            "output.report=out.hdf.json");
  cr_assert(files_are_equal("a b:c/out.hdf", "\"q\"=\xff.hdf"));
  cr_assert_str_eq(json_string_value(report_value("output.path")), "\"q\"=?.hdf");
}

COMMAND_TEST(command_line, a_new_output_keeps_the_old_one_s_link_and_mode) {
  write_small_job("");
  run_ok(0, "echo old >target.hdf && chmod 640 target.hdf && ln -s target.hdf out.hdf && meshpipe "
            "job.toml");
  struct stat status;
  cr_assert(lstat("out.hdf", &status) == 0 && S_ISLNK(status.st_mode));
  cr_assert(stat("target.hdf", &status) == 0 && (status.st_mode & ACCESSPERMS) == 0640);
  cr_assert_gt(mesh_read("target.hdf").cells, 0);
}

COMMAND_TEST(command_line, wrong_commands_are_refused) {
  write_small_job("{op = 'smooth'}");
  static const char *const cases[][2] = {
      {"", "one job file"},
      {"job.toml job.toml", "one job file"},
      {"absent.toml", "absent.toml|No such file"},
      {"in.hdf", "in.hdf|this is a mesh"},
      {"job.toml --fast", "--fast|unknown option"},
      {"job.toml --set", "--set needs a value"},
      {"job.toml --set iterations", "KEY=VALUE"},
      {"job.toml --set stage.0.iterations=1", "counted from 1"},
      {"job.toml --set stage.3.op=weld", "no stage.3"},
      {"job.toml --set stage.1.iterations=many", "stage.1.iterations=many|whole number"},
      {"job.toml --set stage.1.iteration=1", "did you mean \"iterations\""},
      {"job.toml --set input.path.x=1", "has no keys"},
      {"job.toml --set output=x", "one table"},
      {"job.toml --set output.path=./in.hdf", "overwrite the input"},
      {"job.toml --set output.report=out.hdf", "overwrite the output"},
      {"job.toml --set output.report=job.toml", "overwrite the job file"},
      {"job.toml --set output.path=absent/out.hdf", "absent/out.hdf|folder"},
      {"job.toml --set output.path=out.vtu", "out.vtu|.hdf"},
      {"help smoth", "did you mean \"smooth\""},
      {"generate sphere out.hdf --vertices 9", "sphere|terrain, torus"},
      {"generate tets out.hdf", "--vertices"},
      {"generate tets out.hdf --vertices 0", "--vertices|at least 1"},
      {"generate tets out.hdf --vertices 9 --shufle", "did you mean \"shuffle\""},
  };
  for (int at = 0; at < MP_COUNT_OF(cases); at++)
    require_refusal(at % 4 == 0 ? 3 : 0, test_format("meshpipe %s", cases[at][0]), 2, cases[at][1]);
  cr_assert_neq(access("out.hdf", F_OK), 0);
}

COMMAND_TEST(command_line, cuda_without_a_gpu_is_refused_and_auto_falls_back) {
  write_small_job("");
  require_refusal(3, "CUDA_VISIBLE_DEVICES= meshpipe job.toml --set run.backend=cuda", 2,
                  "run.backend|no GPU");
  run_ok(1, "meshpipe job.toml : -np 1 env CUDA_VISIBLE_DEVICES= meshpipe job.toml");
  cr_assert_str_eq(json_string_value(report_value("backend")), "cpu");
}

COMMAND_TEST(job_file, mistakes_name_their_line_and_key) {
  write_small_job("");
  static const char *const cases[][2] = {
      {"op = 'smoth'", "job.toml:6|did you mean \"smooth\""},
      {"iterations = 3", "job.toml:5|op = "},
      {"op = 'smooth'\nlamda = 1", "job.toml:7|stage.1.lamda|did you mean \"lambda\""},
      {"op = 'smooth'\niterations = -1", "job.toml:7|at least 0"},
      {"op = 'smooth'\niterations = 2.5", "job.toml:7|whole number"},
      {"op = 'smooth'\niterations = '3'", "job.toml:7|without quotes"},
      {"op = 'smooth'\niterations = 99999", "job.toml:7|at most 10000"},
      {"op = 'smooth'\npass_band = nan", "job.toml:7|a number"},
      {"op = 'smooth'\npass_band = 0", "job.toml:7|above 0"},
      {"op = 'smooth'\nm\u00e9thode = 'sinc'", "job.toml:7|not valid TOML"},
      {"op = 'smooth'\n\u3001 = 1", "job.toml:7|not valid TOML"},
      {"op = 'smooth'\nboundary = 'loose'", "job.toml:7|fixed, slide, free"},
      {"op = 'smooth'\nmethod = 'laplace'\nmu = -0.5", "job.toml:8|does not use mu"},
      {"op = 'smooth'\ntolerance = 0.1", "job.toml:7|the default for this mesh"},
      {"op = 'smooth'\nmethod = 'taubin'\nlambda = 0.1\nmu = -2\niterations = 2000",
       "job.toml:5|overflow"},
      {"op = 'compact'\ntolerance = 1", "job.toml:7|unknown key"},
      {"op = 'repeat'\nstages = [{op = 'weld'}]", "job.toml:5|\"times\" is missing"},
      {"op = 'repeat'\ntimes = 2\nstages = []", "job.toml:8|empty"},
      {"op = 'repeat'\ntimes = 2\nstages = ['weld']", "job.toml:8|list of tables"},
      {"op = 'weld'\n[ouput]", "job.toml:7|did you mean \"output\""},
      {"op = \"a\\u0000b\"", "job.toml:6|NUL"},
      {"[.a]", "job.toml:6|not valid TOML"},
      {"a=[}", "job.toml:6|not valid TOML"},
  };
  for (int at = 0; at < MP_COUNT_OF(cases); at++) {
    write_text("job.toml",
               test_format("[input]\npath = 'in.hdf'\n[output]\npath = 'out.hdf'\n[[stage]]\n%s\n",
                           cases[at][0]));
    require_refusal(at % 4 == 0 ? 3 : 0, "meshpipe job.toml", 2, cases[at][1]);
  }
  write_text("job.toml", "");
  require_refusal(0, "meshpipe job.toml", 2, "job.toml|[input]");
  cr_assert_neq(access("out.hdf", F_OK), 0);
}
