from speechseq.cli.main import main

main()
