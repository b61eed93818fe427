from couldfail.cli import main

main()
