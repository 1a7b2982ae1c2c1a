## Draws the arena's floor.
@tool
extends Node2D

const AREA := Rect2(-1100, -800, 2200, 1600)
const TILE := 100


func _draw() -> void:
	draw_rect(AREA, Color("141a2e"))
	for x in range(int(AREA.position.x), int(AREA.end.x), TILE):
		draw_line(Vector2(x, AREA.position.y), Vector2(x, AREA.end.y), Color("1d2542"), 2)
	for y in range(int(AREA.position.y), int(AREA.end.y), TILE):
		draw_line(Vector2(AREA.position.x, y), Vector2(AREA.end.x, y), Color("1d2542"), 2)
	draw_rect(AREA, Color("4a5a9c"), false, 6)
