"""`python -m lssvm_bench` is the `lssvm-bench` command."""

from lssvm_bench.cli import main

if __name__ == "__main__":
    main(prog_name="lssvm-bench")
