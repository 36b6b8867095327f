// Sorts Clang's flags, and GCC's, with the driver's own table.
#include "tool/project/Command.h"

#include "clang/Options/Options.h"
#include "llvm/Option/ArgList.h"

using namespace llvm;
using namespace clang::options;

namespace memlift {
namespace {

Flag::Role roleOf(const opt::Arg &Given) {
  auto IsAny = [&](std::initializer_list<opt::OptSpecifier> Options) {
    return any_of(Options, [&](opt::OptSpecifier Option) { return Given.getOption().matches(Option); });
  };
  if (IsAny({OPT_I, OPT_isystem, OPT_iquote, OPT_idirafter, OPT_include, OPT_imacros}))
    return Flag::Role::Include;
  if (IsAny({OPT_D, OPT_U, OPT_std_EQ, OPT_fsigned_char, OPT_funsigned_char, OPT_fno_exceptions, OPT_fno_rtti,
             OPT_ftemplate_depth_EQ, OPT_stdlib_EQ, OPT__sysroot_EQ, OPT_pthread, OPT_fchar8__t, OPT_fno_char8__t}))
    return Flag::Role::Define;
  if (IsAny({OPT_o, OPT_x, OPT_Action_Group, OPT_M_Group, OPT_save_temps_EQ, OPT_save_stats_EQ, OPT_ftime_trace,
             OPT_ftime_trace_EQ, OPT__serialize_diags, OPT_coverage, OPT_ftest_coverage, OPT_fstack_usage,
             OPT_gsplit_dwarf, OPT_fsave_optimization_record, OPT_foptimization_record_file_EQ, OPT__DASH_DASH,
             OPT_fcolor_diagnostics, OPT_fdiagnostics_color_EQ, OPT_v}) ||
      (IsAny({OPT_Wp_COMMA}) && StringRef(Given.getValue()).starts_with("-M")))
    return Flag::Role::Output;
  if (IsAny({OPT_offload_arch_EQ, OPT_no_offload_arch_EQ, OPT_flto_EQ, OPT_foffload_lto_EQ, OPT_offload_host_only,
             OPT_offload_device_only, OPT_offload_host_device}))
    return Flag::Role::Target;
  if (IsAny({OPT_g_Group, OPT_O0, OPT_cuda_noopt_device_debug, OPT_ffile_prefix_map_EQ, OPT_fdebug_prefix_map_EQ}) ||
      (IsAny({OPT_W_Joined}) && StringRef(Given.getValue()).starts_with("error")))
    return Flag::Role::Checking;
  return Flag::Role::Other;
}

} // namespace

std::vector<Flag> readClangFlags(ArrayRef<std::string> Words) {
  std::vector<const char *> Pointers;
  for (const std::string &Word : Words)
    Pointers.push_back(Word.c_str());
  opt::InputArgList List(Pointers.data(), Pointers.data() + Pointers.size());

  std::vector<Flag> Flags;
  for (unsigned Next = 0; Next < Words.size();) {
    unsigned First = Next;
    std::unique_ptr<opt::Arg> Given = clang::getDriverOptTable().ParseOneArg(List, Next, opt::Visibility(ClangOption));
    Flag &Result = Flags.emplace_back();
    Result.Words = Words.slice(First, std::min<size_t>(Next, Words.size()) - First);
    if (!Given) // Its value is missing, as the compiler will say.
      break;
    bool Input = Given->getOption().matches(OPT_INPUT);
    Result.Use = Input ? Flag::Role::Output : roleOf(*Given);
    Result.Name = Input ? "" : Given->getSpelling();
    Result.Value = Given->getNumValues() ? Given->getValue() : "";
  }
  return Flags;
}

} // namespace memlift
