# The target itself is in the top folder's meson.build, so that the library lies beside the program.
sim_sources = files(
  'card.c',
  'driver/context.c',
  'driver/function.c',
  'driver/graph.c',
  'driver/queue.c',
  'driver/stream.c',
  'driver/transfer.c',
  'fault.c',
  'isa/atomic.c',
  'isa/control.c',
  'isa/float.c',
  'isa/integer.c',
  'isa/move.c',
  'isa/number.c',
  'isa/opcode.c',
  'machine/address.c',
  'machine/block.c',
  'machine/launch.c',
  'machine/memory.c',
  'machine/warp.c',
  'ptx/decode.c',
  'ptx/fatbin.c',
  'ptx/flow.c',
  'ptx/lexer.c',
  'ptx/module.c',
  'ptx/slots.c',
  'ptx/statement.c',
  'ptx/symbols.c',
)

# A kernel's every rounding is spelled out, and the compiler must not add or remove one.
sim_arguments = ['-ffp-contract=off']

sim_simd_flags = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  sim_simd_flags += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
endif

sim_simd_builds = []
foreach simd, flags : sim_simd_flags
  sim_simd_builds += static_library(
    'sim-' + simd,
    files('simd/access.c', 'simd/async.c', 'simd/matrix.c', 'simd/shortcuts.c'),
    c_args: sim_arguments + flags + ['-DBC_SIM_SIMD=' + simd],
    include_directories: src_include,
    gnu_symbol_visibility: 'hidden',
  )
endforeach
