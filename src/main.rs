fn main() -> std::process::ExitCode {
    notefold::cli::run()
}
