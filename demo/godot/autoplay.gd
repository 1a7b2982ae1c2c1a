## Plays the demo when there is no display.
extends Node


func _ready() -> void:
	if DisplayServer.get_name() != "headless":
		return
	for shot in 5:
		await get_tree().create_timer(0.5).timeout
		$"../Cannon".fire()
		await get_tree().create_timer(0.1).timeout
		print("property sync: the label reads ", $"../HealthLabel".text)
	get_tree().quit()
