// The commands, in the order of the help: the name, the function in commands/ that makes it, and what it does.

MINIRT_COMMAND("run", make_run_command, "Run a model, and print or save its outputs")

MINIRT_COMMAND("bench", make_bench_command, "Time a model, as a whole or node by node")

MINIRT_COMMAND("verify", make_verify_command, "Compare a run with the plain, unoptimized one, and trace any difference")

MINIRT_COMMAND("inspect", make_inspect_command, "Show a model's inputs, outputs, operators and plan")

MINIRT_COMMAND("optimize", make_optimize_command, "Write a simpler model that computes the same")

MINIRT_COMMAND("edit", make_edit_command, "Cut a model, or insert, replace and remove nodes")

MINIRT_COMMAND("new-op", make_new_op_command, "Start a plugin project for the operators that a model lacks")

MINIRT_COMMAND("test", make_test_command, "Run folders of ONNX test data, and judge the results")

MINIRT_COMMAND("ops", make_ops_command, "List the built-in operators")
