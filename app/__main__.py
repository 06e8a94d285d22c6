from ttyl.cli import main

main()
