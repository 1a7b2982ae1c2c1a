## In the game: writes down what its nodes' properties are, and does what the driver asks.
extends Node


func _ready() -> void:
	process_mode = PROCESS_MODE_ALWAYS
	if "--crowd" in OS.get_cmdline_user_args():
		for i in 100_000:
			add_child(Node.new())
		set_process(false)


func _process(_delta: float) -> void:
	var tuning := get_node("/root/Tuning")
	var hero := get_node("/root/Arena/Hero")
	var seen := "speed %s, seed %s, hero at %s" % [tuning.hero_speed, tuning.seed, hero.position]
	FileAccess.open("res://seen.tmp", FileAccess.WRITE).store_string(seen)
	DirAccess.rename_absolute("res://seen.tmp", "res://seen.txt")
