extends Label

@export var dummy: Dummy


func _process(_delta: float) -> void:
	text = "Health %d" % dummy.health
