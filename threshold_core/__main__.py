from threshold_core.cli.main import main

main()
