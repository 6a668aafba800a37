from ratchet_tasks.cli.main import main

raise SystemExit(main())
