## Tells how the round went.
extends Label


func _ready() -> void:
	BevyAppSingleton.events.died.connect(set_text)
