from radiosim.cli import main

main()
