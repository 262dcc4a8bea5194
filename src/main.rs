/// A start makes some hundred thousand small allocations on all cores, where the systems' own are slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    notefold::cli::run()
}
