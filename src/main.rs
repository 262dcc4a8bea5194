/// A start makes some hundred thousand small allocations on all cores, where the systems' own are slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Building the index frees more than the server then needs, and it may run for weeks.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    notefold::cli::run()
}
