from jevtui.cli import main

main(prog_name="jevtui")
