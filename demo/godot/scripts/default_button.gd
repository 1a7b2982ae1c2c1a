## Takes the focus after its menu has appeared, so that a key or a gamepad can press it.
extends ScreenButton


func _notification(what: int) -> void:
	if what == NOTIFICATION_VISIBILITY_CHANGED and is_visible_in_tree():
		# Not at once, because the player may still be hammering the dash key.
		create_tween().tween_callback(grab_focus).set_delay(0.6)
