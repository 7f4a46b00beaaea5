from ccqa_site.cli import main

main()
