from hf_lld.cli.main import main

raise SystemExit(main())
