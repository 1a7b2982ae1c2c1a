extends Node2D


func _ready() -> void:
	_hit()


func _unhandled_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_accept"):
		_hit()


func _process(_delta: float) -> void:
	$Dummy/Label.text = "Health: %d\nPress Space to hit the dummy." % $Dummy.health


func _hit() -> void:
	BevyAppSingleton.send_event_to($Dummy, "hit", 10)
