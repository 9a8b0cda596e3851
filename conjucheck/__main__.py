from conjucheck.cli import main

main()
