from mkl_sop.cli.main import main

main()
