from tolka.cli.main import main

main()
